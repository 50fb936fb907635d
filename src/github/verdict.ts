import { type Check, latestAttempts } from "./attempts.ts";
import type { Checks } from "./checks.ts";
import type { RequiredCheck, Rules } from "./rules.ts";

export type Verdict =
  | { is: "green" }
  | { is: "no checks" }
  /** `settled` once nothing else is running that could fail too. */
  | { is: "red"; failing: Check[]; settled: boolean }
  | { is: "pending"; running: string[]; missing: string[]; unreadable: string[] };

export interface Evidence {
  checks: Checks;
  rules: Pick<Rules, "requiredChecks" | "complete">;
  /** Whether checks have had time to appear since the last thing that could start them. */
  graceOver: boolean;
  /** True if that thing started checks anew on this same commit, so that results from before it may yet be replaced. */
  restarted: boolean;
  /** Workflow runs that were asked to run again, each with the attempt that failed. */
  reruns: { id: number; attempt: number }[];
}

/** Judges one commit. Pure: everything that it depends on, time included, is in the evidence. */
export function judge({ checks, rules, graceOver, restarted, reruns }: Evidence): Verdict {
  const latest = latestAttempts(checks).map((check): Check => {
    const { id, attempt = 0 } = check.workflowRun ?? {};
    const awaitsRerun = reruns.some((rerun) => rerun.id === id && attempt <= rerun.attempt);
    const awaitsSuccessor = !graceOver && (restarted || check.state === "cancelled");
    return check.state !== "passed" && (awaitsRerun || awaitsSuccessor) ? { ...check, state: "running" } : check;
  });
  const running = latest.filter((check) => check.state === "running").map((check) => check.name);
  const failing = latest.filter((check) => check.state !== "running" && check.state !== "passed");
  const missing = rules.requiredChecks.filter((rule) => !latest.some((check) => satisfies(check, rule)));
  const unreadable = rules.complete ? checks.unreadable : [...checks.unreadable, "branch rules"];

  // Quick failures are given the grace period to gather, so that one Repair can see them all.
  if (failing.length > 0 && (graceOver || running.length === 0)) {
    return { is: "red", failing, settled: graceOver && running.length === 0 };
  }
  if (!graceOver || running.length > 0 || missing.length > 0 || unreadable.length > 0) {
    return { is: "pending", running, missing: [...new Set(missing.map((rule) => rule.name))], unreadable };
  }
  // Jobs that are skipped, as many are for a draft, have tested nothing.
  return latest.every((check) => check.result === "skipped") ? { is: "no checks" } : { is: "green" };
}

/** A status doesn't say which app posted it. GitHub knows, and blocks the merge if it was the wrong one. */
function satisfies(check: Check, rule: RequiredCheck): boolean {
  if (check.name !== rule.name || check.source === "workflow run") return false;
  return rule.appId === null || check.source === "status" || check.appId === rule.appId;
}
