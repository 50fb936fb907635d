import { isNamedBy, someOf } from "../base/text.ts";
import { type Check, isStartedByGitHub } from "../github/attempts.ts";
import { isClean } from "../github/pulls.ts";
import { hasTested, type Verdict } from "../github/verdict.ts";
import type { Situation } from "./situation.ts";
import type { Detail } from "./snapshot.ts";
import { isRunOf } from "./workflows.ts";

const NONE_RAN = "it is untested: no checks of the repository's CI appeared or ran";
const NONE_SEEN =
  "it may be untested: this token can't read other apps' check runs, and no other check ran. Make one required, or use an App";

/** A head is tested if each due workflow ran, and, where the repository has any CI for it, some of that passed. */
export function whyUntested(situation: Situation, verdict: Verdict, detail: Detail): string | undefined {
  const { snapshot, options } = situation;
  const { checks, rules } = snapshot;
  const marker = detail.skipsCi ? ", because the commit's message says to skip CI" : "";
  if (detail.notRun.length > 0) {
    const what = verdict.is === "no checks" ? "no checks appeared or ran" : "a workflow didn't run";
    return `it is untested: ${what}${marker} (${someOf(detail.notRun.map(({ path }) => path))})`;
  }

  // Workflow files say when they run. For any other CI, there is only what it did on the Base branch.
  const otherCi = ciOfBase(detail).filter(
    ({ name, workflowRun }) => !workflowRun && !isNamedBy(options.ci.ignore, name),
  );
  const here = [...verdict.counted, ...verdict.excused];
  const absent = new Set(otherCi.filter((check) => !here.some((one) => isKin(one, check))).map(({ name }) => name));
  if (detail.skipsCi && absent.size > 0) return `it is untested: a check didn't run${marker} (${someOf([...absent])})`;

  // What only pull requests get, such as a licence check or a review bot's status, is no CI.
  const isCi = (check: Check): boolean => {
    const { name, workflowRun } = check;
    if (workflowRun) return !(workflowRun.path && detail.housekeeping.some((file) => isRunOf(workflowRun, file)));
    return otherCi.some((one) => isKin(one, check)) || rules.requiredChecks.some((rule) => rule.name === name);
  };
  if (verdict.counted.some((check) => hasTested(check) && isCi(check))) return undefined;
  const isUnseen = ({ name }: { name: string }): boolean => !here.some((check) => check.name === name);
  if (checks.lacksOtherApps && isClean(snapshot.pull) && rules.requiredChecks.some(isUnseen)) return undefined;
  if (checks.lacksOtherApps && verdict.is === "no checks") return NONE_SEEN;
  const wasSkipped = detail.due.some(({ path }) => checks.workflowRuns.some((run) => isRunOf(run, path)));
  const mayHaveCi = detail.hasOtherCi || detail.baseIsUnreadable || rules.requiredWorkflows;
  const isUntested = wasSkipped || otherCi.length > 0 || (mayHaveCi && (verdict.is === "no checks" || detail.skipsCi));
  return isUntested ? `${NONE_RAN}${marker}` : undefined;
}

/** From one CI system, which may name a pull request's check `jenkins/pr-merge` and a branch's `jenkins/branch`. */
function isKin(one: Check, other: Check): boolean {
  const family = ({ name }: Check): string => name.split(/[/: ]/, 1)[0] ?? "";
  return one.origin === other.origin && (one.source !== "status" || family(one) === family(other));
}

/** The checks that a change to the Base branch brings about. Its tip may be too new to have any yet. */
export function ciOfBase({ checksOnFork, checksOnBaseTip }: Detail): Check[] {
  const byClockOrHand = ["schedule", "workflow_dispatch", "issues", "issue_comment"];
  return [...checksOnFork, ...checksOnBaseTip].filter(
    (check) => !isStartedByGitHub(check) && !byClockOrHand.includes(check.workflowRun?.event ?? ""),
  );
}
