// A check that was seen red must be seen to pass. Otherwise deleting it, or not starting it, would do for a fix.
import { isNamedBy } from "../base/text.ts";
import { type Check, hasFailed, isStartedByGitHub } from "../github/attempts.ts";
import { isAllowedFailure, isAttemptOf, type Verdict } from "../github/verdict.ts";
import type { RedCheck } from "../ledger/schema.ts";
import type { Situation } from "./situation.ts";

/** The checks that are owed a pass, once this verdict has been seen too. */
export function redAfter(earlier: RedCheck[], { counted, excused, failing, running }: Verdict): RedCheck[] {
  const cleared = [...counted.filter(({ result }) => result === "success"), ...excused.filter(isAllowedFailure)];
  // A job that has failed is red even while the rest of its workflow runs.
  const seen = [...failing.filter(({ state }) => state !== "stuck"), ...running.filter(hasFailed)];
  const red = [
    ...earlier.filter((one) => !cleared.some((check) => clears(check, one))),
    ...seen.filter((check) => !isStartedByGitHub(check)).map(toRedCheck),
  ];
  return [...new Map(red.map((one) => [JSON.stringify(one), one])).values()];
}

/** By name. A check that has been added to `ci.ignore` since is owed nothing. */
export function stillRed({ ledger, options }: Situation, verdict: Verdict): string[] {
  const names = redAfter(ledger.red, verdict).map(({ name }) => name);
  return [...new Set(names)].filter((name) => !isNamedBy(options.ci.ignore, name));
}

function toRedCheck({ name, origin, source, state }: Check): RedCheck {
  if (source === "workflow run") return { name, origin, was: "a whole workflow" };
  return { name, origin, was: state === "cancelled" ? "cancelled" : "failed" };
}

function clears(passed: Check, { name, origin, was }: RedCheck): boolean {
  if (origin !== null && origin !== passed.origin) return false;
  if (was === "a whole workflow") return true;
  return was === "cancelled" ? isAttemptOf(name, passed.name) : name === passed.name;
}
