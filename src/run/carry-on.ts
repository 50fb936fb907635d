import { shellQuote } from "../base/text.ts";

/** With every flag that the Run had: without one, the next could merge or skip a review that this one wouldn't. */
export function carryOnCommand(issueUrl: string, flags: string[]): string {
  return ["thirdshift", issueUrl, ...flags].map(shellQuote).join(" ");
}
