// What to do about red CI: a Repair, a re-run, a fresh Base branch, or nothing that code could mend.
import { someOf } from "../base/text.ts";
import { type Check, isStartedByGitHub } from "../github/attempts.ts";
import type { Verdict } from "../github/verdict.ts";
import { isOverdue, namesOf, unfinished, waitForCi } from "./decide-wait.ts";
import { type Action, isGraceOver, MOST_UPDATES, type Situation } from "./situation.ts";
import type { Detail } from "./snapshot.ts";

const IF_OPTIONAL = "If a check is optional, add its name to ci.ignore";
export const SIGN_OFF_CHECK = /(\b|_)dco(\b|_)|signed.off.by|developer.certificate|commit.*sign.?off/i;

export function afterRed(situation: Situation, verdict: Verdict, detail: Detail): Action {
  const signOffs = verdict.failing.filter(({ name }) => SIGN_OFF_CHECK.test(name));
  if (signOffs.length > 0 && !situation.options.sign_off) return lacksSignOff(situation, signOffs);
  const broken = verdict.failing.filter((check) => check.state !== "stuck" && !isStartedByGitHub(check));
  const inherited = broken.filter((check) => sameOnBase(check, detail.checksOnFork).some(isFailed));
  const own = broken.filter((check) => !inherited.includes(check));
  if (own.length > 0) return afterOwnFailure(situation, verdict, own);

  // A check that is still running may yet give a Repair something to do.
  if (verdict.running.length > 0 || !isGraceOver(situation)) return waitForCi(situation, verdict);
  if (inherited.length > 0) return afterInheritedFailure(situation, inherited, detail);
  const results = someOf(verdict.failing.map(({ name, result }) => `${name}: ${result}`));
  return unfinished(`CI needs a person, for example to approve a workflow (${results})`);
}

/** A Repair that changes nothing takes the failure for a flake, so the failed jobs get one more try. */
function afterOwnFailure(situation: Situation, verdict: Verdict, failing: Check[]): Action {
  const { ledger, tried } = situation;
  // A check of the title that no edit starts anew may still read it when it is run again.
  const afterRewording = tried.reworded === ledger.head && rerunOf(situation, failing);
  if (afterRewording) return afterRewording;
  const inVain = tried.in_vain?.commit === ledger.head ? tried.in_vain : null;
  const untried = failing.filter(({ name }) => !inVain?.failing.includes(name));
  if (untried.length > 0) return repair(situation, untried, { red_on_base: false });

  const rerun = rerunOf(situation, failing);
  if (rerun) return rerun;
  const isBeingRerun = ({ workflowRun }: Check): boolean => tried.reruns.some(({ id }) => id === workflowRun?.id);
  if (failing.some(isBeingRerun)) {
    return fail(`CI is still red (${namesOf(failing)}): a Repair changed nothing, and a re-run didn't help`);
  }
  // Until its workflow has ended, a job can't be re-run and may yet turn out to be allowed to fail.
  const isEarly = ({ workflowRun }: Check): boolean => workflowRun !== null && workflowRun.status !== "completed";
  if (failing.every(isEarly) && verdict.running.length + verdict.waiting.length > 0)
    return waitForCi(situation, verdict);
  return fail(
    `CI is red (${namesOf(failing)}), it can't be re-run from here, and the Repair changed nothing (${inVain?.said})`,
  );
}

/** It may have been mended since, be a flake on both branches, or be the very thing that the issue is about. */
function afterInheritedFailure(situation: Situation, failing: Check[], detail: Detail): Action {
  const { ledger, tried } = situation;
  if (detail.baseTip !== detail.fork) {
    const onTip = failing.flatMap((check) => sameOnBase(check, detail.checksOnBaseTip));
    if (!isOverdue(situation) && onTip.some(({ state }) => state === "running")) {
      return { do: "wait", for: `the same checks to finish on ${ledger.base}`, in: "CI watch" };
    }
    // A tip that has no results yet is worth one try.
    const isWorthTrying = tried.updates < (onTip.length > 0 ? MOST_UPDATES : 1);
    if (isWorthTrying && onTip.every(({ state }) => state === "passed"))
      return { do: "update", because: "mended base" };
  }
  const untried = failing.filter(({ name }) => !tried.on_red_base.includes(name));
  if (untried.length > 0) return rerunOf(situation, untried) ?? repair(situation, untried, { red_on_base: true });
  return fail(
    `CI is red (${namesOf(failing)}), which is also red on the Base branch ${ledger.base} at ` +
      `${detail.fork.slice(0, 7)}, and a Repair didn't mend it`,
  );
}

/** Names aren't enough: a nightly workflow may have a job named like a pull request's. */
function sameOnBase(check: Check, onBase: Check[]): Check[] {
  const events = ["push", "merge_group", check.workflowRun?.event];
  return onBase.filter(
    ({ name, origin, workflowRun }) =>
      name === check.name && origin === check.origin && (!workflowRun || events.includes(workflowRun.event)),
  );
}

/** On the Base branch, a run is often cancelled only because the next commit arrived. */
function isFailed({ state }: Check): boolean {
  return state === "failed";
}

function rerunOf({ tried }: Situation, failing: Check[]): Action | undefined {
  const runs = new Set(failing.flatMap(({ workflowRun }) => (workflowRun?.status === "completed" ? workflowRun : [])));
  // One that was only planned before a crash has been carried out if there is a later attempt.
  const due = [...runs].filter(({ id, run_attempt }) =>
    tried.reruns.every((rerun) => rerun.id !== id || (rerun.request === "planned" && rerun.attempt === run_attempt)),
  );
  if (due.length === 0) return undefined;
  return { do: "re-run", runs: due.map(({ id, run_attempt }) => ({ id, attempt: run_attempt })) };
}

function repair({ snapshot }: Situation, checks: Check[], { red_on_base }: { red_on_base: boolean }): Action {
  const failing = [...new Set(checks.map(({ name }) => name))];
  return { do: "repair", need: { cause: "red CI", commit: snapshot.pull.head.sha, failing, red_on_base } };
}

/** No Repair can mend that, since pushed commits are never rewritten. */
function lacksSignOff({ ledger }: Situation, checks: Check[]): Action {
  const cause =
    `${namesOf(checks)} wants every commit signed off. Set sign_off = true under [repo."${ledger.repository}"]. ` +
    "Then close this pull request and run it again, or sign its commits off yourself with git rebase --signoff";
  return { do: "end", ending: { outcome: "failed", cause } };
}

function fail(cause: string): Action {
  return { do: "end", ending: { outcome: "failed", cause: `${cause}. ${IF_OPTIONAL}` } };
}
