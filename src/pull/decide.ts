// From what was seen to the one thing to do about it. Pure, as are the files that it calls.

import { isNamedBy } from "../base/text.ts";
import { SECOND } from "../base/time.ts";
import { isTending } from "../driver/options.ts";
import type { Verdict } from "../github/verdict.ts";
import { awaitedBots, needsRevision, waitForBots } from "./decide-feedback.ts";
import { towardsMerge, whileQueued } from "./decide-merge.ts";
import { afterRed } from "./decide-red.ts";
import { waitForCi, waitForGitHub } from "./decide-wait.ts";
import { endingOf } from "./fate.ts";
import { holdsOn, objections } from "./holds.ts";
import { stillRed } from "./red-checks.ts";
import { type Action, type Situation, verdictOn } from "./situation.ts";
import type { Detail } from "./snapshot.ts";
import { ciOfBase } from "./untested.ts";
import { held, withoutMerge } from "./ways-out.ts";

export function decide(situation: Situation): Action {
  const { snapshot, ledger } = situation;
  const { issue, pull, tip, detail } = snapshot;

  const ending = endingOf(issue, pull, ledger);
  if (ending) return { do: "end", ending };
  const verdict = verdictOn(situation);
  if (ledger.enqueued) return whileQueued(situation, verdict);

  if (pull.base.ref !== ledger.base) return { do: "follow the base", branch: pull.base.ref };
  if (tip && tip !== ledger.head) return { do: "follow the head", commit: tip };
  if (pull.head.sha !== ledger.head) return waitForGitHub(situation, "to show the pushed commit");

  // Before CI's verdict, which a Revision's commits would outdate.
  if (needsRevision(situation)) return { do: "revise" };

  // No workflow starts while there is a conflict. One with a Base branch that the head contains is old news.
  if (pull.mergeable === false && !detail) return { do: "look closer", depth: "close" };
  if (pull.mergeable === false && detail?.fork !== detail?.baseTip) return afterConflict(situation);

  if (verdict.is === "pending") return waitForCi(situation, verdict);
  if (verdict.is !== "red" && pull.mergeable !== true && pull.mergeable !== undefined) {
    return waitForGitHub(situation, "to tell whether the branch can be merged");
  }
  const bots = verdict.is === "red" || isHeldAnyway(situation) ? [] : awaitedBots(situation);
  if (bots.length > 0) return waitForBots(situation, bots);
  // The lists are read one by one and may disagree, so this also has every verdict read twice.
  if (!detail) return { do: "look closer", depth: "close" };
  if (verdict.is !== "red") return afterGreen(situation, verdict, detail);
  return leftToItsPusher(situation, "CI is red") ?? afterRed(situation, verdict, detail);
}

function afterConflict(situation: Situation): Action {
  const { options, hasTurn } = situation;
  const awaitsTurn = options.merge && !hasTurn && !isHeldAnyway(situation);
  return (
    leftToItsPusher(situation, "there is a conflict") ??
    (awaitsTurn ? { do: "take a turn" } : { do: "update", because: "conflict" })
  );
}

/** Someone who has pushed to the branch is at work on it. Only a person's own Run repairs that. */
function leftToItsPusher({ options, ledger }: Situation, trouble: string): Action | undefined {
  if (!isTending(options) || ledger.made.includes(ledger.head ?? "")) return undefined;
  return {
    do: "end",
    ending: held([{ kind: "left to a person", reason: `${trouble} on a commit that a person pushed` }]),
  };
}

function afterGreen(situation: Situation, verdict: Verdict, detail: Detail): Action {
  const { snapshot, ledger, options, elapsed } = situation;
  if (elapsed.sinceChange < options.ci.grace_seconds * SECOND && mayHaveMoreChecks(situation, verdict, detail)) {
    return waitForCi(situation, verdict);
  }
  // A workflow that came to the Base branch after the push starts only with the next.
  const lacksNewWorkflow = detail.notRun.some(({ isNewOnBase }) => isNewOnBase) && !detail.skipsCi;
  if (lacksNewWorkflow && detail.fork !== detail.baseTip) return { do: "update", because: "new workflow" };
  if (options.security_review && ledger.reviewed !== ledger.delivered) return { do: "review" };
  if (!options.merge) return { do: "end", ending: withoutMerge(holdsOn(situation, verdict, detail), verdict) };
  if (snapshot.depth !== "final") return { do: "look closer", depth: "final" };
  return towardsMerge(situation, verdict, detail);
}

/** As far as a glance shows. No approval lifts these. */
function isHeldAnyway(situation: Situation): boolean {
  return objections(situation).length > 0 || situation.ledger.work !== "done";
}

/** Some checks only appear once another has ended. */
function mayHaveMoreChecks(situation: Situation, verdict: Verdict, detail: Detail): boolean {
  const { options } = situation;
  const { counted, excused } = verdict;
  const here = new Set([...counted, ...excused].map(({ name }) => name));
  const expected = ciOfBase(detail).filter(({ name }) => !here.has(name) && !isNamedBy(options.ci.ignore, name));
  const blocksLaterJobs = excused.some(({ state, workflowRun }) => workflowRun && state === "running");
  return expected.length > 0 || detail.notRun.length > 0 || blocksLaterJobs || stillRed(situation, verdict).length > 0;
}
