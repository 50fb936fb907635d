import { shellQuote } from "../base/text.ts";
import type { Outcome } from "../record/schema.ts";

/** True for the outcomes that leave the work undone. */
export function stoppedShort({ outcome }: { outcome: Outcome }): boolean {
  return outcome === "failed" || outcome === "interrupted";
}

/** With every flag that the Run had: without one, the next could merge or skip a review that this one wouldn't. */
export function carryOnCommand(issueUrl: string, flags: string[]): string {
  return ["thirdshift", issueUrl, ...flags].map(shellQuote).join(" ");
}
