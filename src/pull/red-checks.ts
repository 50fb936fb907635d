// A check that was seen red must be seen to pass. Otherwise deleting it, or not starting it, would do for a fix.
import { type Check, isReviewBot } from "../github/attempts.ts";
import { hasTested, isNamedBy, type Verdict } from "../github/verdict.ts";
import type { RedCheck } from "../ledger/schema.ts";
import type { Situation } from "./situation.ts";

/** The checks that are owed a pass, once this verdict has been seen too. */
export function redAfter(earlier: RedCheck[], { counted, excused, failing }: Verdict): RedCheck[] {
  const allowed = excused.filter(({ workflowRun }) => workflowRun?.conclusion === "success");
  const cleared = [...counted.filter(hasTested), ...allowed];
  const red = [
    ...earlier.filter((one) => !cleared.some((check) => isSame(one, check))),
    ...failing.filter((check) => check.state !== "stuck" && !isReviewBot(check)).map(toRedCheck),
  ];
  return [...new Map(red.map((one) => [JSON.stringify(one), one])).values()];
}

/** By name. A check that has been added to `ci.ignore` since is owed nothing. */
export function stillRed({ ledger, options }: Situation, verdict: Verdict): string[] {
  return redAfter(ledger.red, verdict)
    .map(({ name, workflow }) => name ?? workflow ?? "")
    .filter((name) => !isNamedBy(options.ci.ignore, name));
}

/** A cancelled job may have a name that no other attempt will have, such as a matrix's before it was expanded. */
function toRedCheck({ name, origin, source, state, workflowRun }: Check): RedCheck {
  const isWhole = workflowRun !== null && (source === "workflow run" || state === "cancelled");
  return isWhole ? { name: null, workflow: workflowRun.name ?? origin, origin } : { name, workflow: null, origin };
}

function isSame({ name, origin }: RedCheck, check: Check): boolean {
  return (name ?? check.name) === check.name && (origin ?? check.origin) === check.origin;
}
