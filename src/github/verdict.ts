import { isNamedBy } from "../base/text.ts";
import { type Check, isStartedByGitHub, latestAttempts } from "./attempts.ts";
import type { Checks } from "./checks.ts";
import type { RequiredCheck, Rules } from "./rules.ts";

export interface Verdict {
  is: "green" | "no checks" | "red" | "pending";
  /** The latest attempt of each check that counts. */
  counted: Check[];
  /** Those that `ci.ignore` names, that may fail, or that were cancelled for another run of the same job. */
  excused: Check[];
  failing: Check[];
  running: Check[];
  /** For an environment's approval. */
  waiting: Check[];
  /** Required checks that haven't appeared. */
  missing: string[];
  unreadable: string[];
  /** True if GitHub's word is awaited on check runs that can't be read. */
  awaitsUnseen: boolean;
}

export interface Evidence {
  checks: Checks;
  rules: Pick<Rules, "requiredChecks" | "complete">;
  /** GitHub's own word on the pull request, which stands in for check runs that can't be read. */
  mergeState?: string;
  /** `ci.ignore` */
  ignore: string[];
  /** Whether checks have had time to appear since the last thing that could start them. */
  graceOver: boolean;
  /** True if no check has changed for long. */
  isStalled: boolean;
  /** True if that thing started checks anew on this same commit, so that results from before it may yet be replaced. */
  restarted: boolean;
  /** Workflow runs that were asked to run again, each with the attempt that failed. */
  reruns: { id: number; attempt: number }[];
}

/** Judges one commit. Pure: everything that it depends on, time included, is in the evidence. */
export function judge(evidence: Evidence): Verdict {
  const { checks, rules, ignore, graceOver, isStalled } = evidence;
  const isRequired = (name: string): boolean => rules.requiredChecks.some((rule) => rule.name === name);
  const isIgnored = (name: string): boolean => isNamedBy(ignore, name) && !isRequired(name);
  const latest = latestAttempts(checks, ({ name, result }) => isIgnored(name) || (isStalled && result === "queued"));
  const isExcused = (check: Check): boolean =>
    isIgnored(check.name) || (isAllowedFailure(check) && !isRequired(check.name)) || gaveWayToTwin(check, latest);

  const counted = latest
    .filter((check) => !isExcused(check))
    .map((check): Check => (mayBeReplaced(check, evidence) ? { ...check, state: "running" } : check));
  const being = (...states: Check["state"][]): Check[] => counted.filter(({ state }) => states.includes(state));
  const absent = rules.requiredChecks.filter((rule) => !counted.some((check) => satisfies(check, rule)));
  const { mergeState = "unknown" } = evidence;
  // GitHub excuses no failure, so then its word will never come.
  const isExplained = absent.length === 0 && latest.some((check) => isExcused(check) && check.state === "failed");
  const awaitsUnseen = checks.lacksOtherApps === true && !isExplained && mayHaveUnseen(mergeState, absent.length > 0);
  const tally = {
    awaitsUnseen,
    counted,
    excused: latest.filter(isExcused),
    failing: being("failed", "cancelled", "stuck"),
    running: being("running"),
    waiting: being("waiting"),
    missing: checks.lacksOtherApps ? [] : [...new Set(absent.map(({ name }) => name))],
    unreadable: rules.complete ? checks.unreadable : [...checks.unreadable, "branch rules"],
  };

  // Quick failures are given the grace period to gather, so that one Repair can see them all.
  if (tally.failing.length > 0 && (graceOver || tally.running.length === 0)) return { is: "red", ...tally };
  const awaited = [...tally.running, ...tally.waiting, ...tally.missing, ...tally.unreadable];
  if (!graceOver || awaited.length > 0 || awaitsUnseen) return { is: "pending", ...tally };
  return { is: counted.some(hasTested) ? "green" : "no checks", ...tally };
}

/** A draft, a missing review or an outdated branch hides what GitHub makes of the checks, but none of them merges. */
function mayHaveUnseen(mergeState: string, lacksRequired: boolean): boolean {
  return mergeState === "unstable" || (mergeState === "blocked" && lacksRequired);
}

/** Jobs that are skipped, as many are for a draft, have tested nothing. */
export function hasTested(check: Check): boolean {
  return check.state === "passed" && check.result !== "skipped" && !isStartedByGitHub(check);
}

/** As `continue-on-error` leaves it. */
export function isAllowedFailure({ state, workflowRun }: Check): boolean {
  return state === "failed" && workflowRun?.conclusion === "success";
}

/** Where `push` and `pull_request` share a concurrency group, one of a commit's two runs is always cancelled. */
function gaveWayToTwin({ state, origin, name, source, workflowRun }: Check, latest: Check[]): boolean {
  if (state !== "cancelled" || !workflowRun) return false;
  const twins = latest.filter((other) => other.origin === origin && other.workflowRun !== workflowRun);
  const isSameJob = (twin: Check): boolean => source === "workflow run" || isAttemptOf(name, twin.name);
  return twins.some((twin) => isSameJob(twin) && twin.state !== "cancelled" && twin.result !== "skipped");
}

/** A matrix that is cancelled early never expands its job's name. */
export function isAttemptOf(cancelled: string, name: string): boolean {
  const [stem = ""] = cancelled.split(/\(?\$\{\{|\(matrix\./, 1);
  return name === cancelled || name.startsWith(stem === cancelled ? `${stem} (` : stem);
}

function mayBeReplaced({ state, workflowRun }: Check, { reruns, graceOver, restarted }: Evidence): boolean {
  const awaitsRerun = reruns.some(({ id, attempt }) => id === workflowRun?.id && workflowRun.run_attempt <= attempt);
  const awaitsSuccessor = !graceOver && (restarted || state === "cancelled");
  return state !== "passed" && (awaitsRerun || awaitsSuccessor);
}

/** A status or a job doesn't say which app posted it. GitHub knows, and blocks the merge if it was the wrong one. */
function satisfies(check: Check, rule: RequiredCheck): boolean {
  if (check.name !== rule.name || check.source === "workflow run") return false;
  return rule.appId === null || check.appId === null || check.appId === rule.appId;
}
