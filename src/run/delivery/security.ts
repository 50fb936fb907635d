import * as v from "valibot";
import { parseJson } from "../../base/json.ts";
import type { Run } from "../run.ts";

const SecurityVerdict = v.object({
  findings: v.array(
    v.object({
      status: v.picklist(["fixed", "open"]),
      severity: v.picklist(["low", "medium", "high", "critical"]),
      summary: v.string(),
    }),
  ),
});
export type SecurityVerdict = v.InferOutput<typeof SecurityVerdict>;

/** Only the last verdict in the message counts: an earlier one may be quoted from the change under review. */
export function readSecurityVerdict(said: string): SecurityVerdict | undefined {
  const start = [...said.matchAll(/\{\s*"findings"/g)].at(-1)?.index;
  if (start === undefined) return undefined;
  const parsed = v.safeParse(SecurityVerdict, parseJson(said.slice(start, said.lastIndexOf("}") + 1)));
  return parsed.success ? parsed.output : undefined;
}

/** True if a Security review was asked for, and the Issue branch has moved on since the last one. */
export async function awaitsReview({ options, state, workspace }: Run): Promise<boolean> {
  return options.security_review && (await workspace.tip()) !== state.reviewed;
}
