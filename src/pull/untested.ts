import { someOf } from "../base/text.ts";
import { type Check, isReviewBot } from "../github/attempts.ts";
import { hasTested, isNamedBy, type Verdict } from "../github/verdict.ts";
import type { Situation } from "./situation.ts";
import type { Detail } from "./snapshot.ts";

const NONE_RAN = "it is untested: no checks appeared or ran, although the repository seems to have CI";

/** Why nothing being red says too little of this head. Nothing, if the repository has no CI for such a change. */
export function whyUntested({ snapshot, options }: Situation, verdict: Verdict, detail: Detail): string | undefined {
  const { checks, rules } = snapshot;
  const here = new Set([...verdict.counted, ...verdict.excused].map(({ name }) => name));
  // Workflow files say when they run. For any other CI, there is only what it did on the Base branch.
  const elsewhere = ciOfBase(detail)
    .filter(({ name, workflowRun }) => !workflowRun && !isNamedBy(options.ci.ignore, name))
    .map(({ name }) => name);
  const absent = [...new Set(elsewhere).difference(here)];
  const marker = detail.skipsCi ? ", because the commit's message says to skip CI" : "";

  if (detail.notRun.length > 0) {
    const what = verdict.is === "no checks" ? "no checks appeared or ran" : "a workflow didn't run";
    return `it is untested: ${what}${marker} (${someOf(detail.notRun)})`;
  }
  if (detail.skipsCi && absent.length > 0) return `it is untested: a check didn't run${marker} (${someOf(absent)})`;

  // A check that only pull requests get, such as one for a licence agreement, doesn't make up for skipped workflows.
  const isCi = ({ name, workflowRun }: Check): boolean =>
    workflowRun !== null || elsewhere.includes(name) || rules.requiredChecks.some((rule) => rule.name === name);
  const started = detail.due.length > 0 && checks.workflowRuns.some(({ event }) => event !== "dynamic");
  if (started && !verdict.counted.some((check) => hasTested(check) && isCi(check))) return NONE_RAN;
  const hasCi = elsewhere.length > 0 || detail.baseIsUnreadable || rules.requiredWorkflows;
  return verdict.is === "no checks" && hasCi ? NONE_RAN : undefined;
}

/** The checks that a change to the Base branch brings about. Its tip may be too new to have any yet. */
export function ciOfBase({ checksOnFork, checksOnBaseTip }: Detail): Check[] {
  const byClockOrHand = ["schedule", "workflow_dispatch", "issues", "issue_comment"];
  return [...checksOnFork, ...checksOnBaseTip].filter(
    (check) => !isReviewBot(check) && !byClockOrHand.includes(check.workflowRun?.event ?? ""),
  );
}
