// The last steps of a green head: Holds, an update, then the merge or the merge queue.

import { isAllPassed } from "../github/checks.ts";
import { isClean } from "../github/pulls.ts";
import type { Verdict } from "../github/verdict.ts";
import type { Hold } from "../ledger/schema.ts";
import { needsRevision } from "./decide-feedback.ts";
import { isOverdue } from "./decide-wait.ts";
import { holdsOn, isApproved, objections } from "./holds.ts";
import { type Action, MOST_UPDATES, type Situation } from "./situation.ts";
import type { Detail } from "./snapshot.ts";
import { held } from "./ways-out.ts";

/** The pull request can be polled for free. Its place in the queue is only in GraphQL, where each query costs quota. */
const POLLS_PER_QUERY = 12;

/** A token that may bypass the rules is never left to find out whether it could. */
export function towardsMerge(situation: Situation, verdict: Verdict, detail: Detail): Action {
  const { snapshot, ledger, options, methods, tried, attempts, hasTurn } = situation;
  const { pull, rules, standing } = snapshot;

  const holds = holdsOn(situation, verdict, detail);
  if (holds.length > 0) return { do: "end", ending: held(holds) };
  const unknown = unknownParts(situation);
  if (unknown.length > 0) return doubt("unknown", `GitHub would not show ${unknown.join(" or ")}`);

  const hasQueue = rules.mergeQueue || standing?.isMergeQueueEnabled === true;
  if (!hasQueue && mustUpdate(situation, detail)) {
    if (tried.updates >= MOST_UPDATES) return refused(`${ledger.base} moved during each of ${MOST_UPDATES} runs of CI`);
    return hasTurn ? { do: "update", because: "behind" } : { do: "take a turn" };
  }
  if (attempts.answer) return doubt("refused", attempts.answer);
  if (pull.mergeable_state === "unstable" && isAllPassed(snapshot.checks)) {
    return doubt("unknown", "GitHub says that a check has not passed, but shows none such");
  }
  if (snapshot.checks.lacksOtherApps && !isClean(pull)) {
    return doubt("unknown", `the token can't read every check, and GitHub calls the merge ${pull.mergeable_state}`);
  }
  const closing = unwantedClosing(detail);
  if (hasQueue) return closing ? refused(closing) : { do: "enqueue" };
  if (pull.mergeable_state === "blocked" || pull.mergeable_state === "behind") {
    return doubt("refused", `a rule of the Base branch blocks the merge (${pull.mergeable_state})`);
  }

  const wanted = options.merge_method;
  const allowed = methods.filter(
    (one) => one === (wanted ?? one) && rules.methods.includes(one) && !attempts.refusedMethods.includes(one),
  );
  // A squash commit is worded from the pull request alone.
  const method = allowed.find((one) => !closing || one === "squash");
  if (method) return { do: "merge", method };
  if (closing && allowed.length > 0) return refused(closing);
  return refused(`the repository doesn't allow ${wanted ? `merge.method "${wanted}"` : "any merge method"}`);
}

/** The queue merges whatever happens after it was asked, so at any new reason the pull request is first taken out. */
export function whileQueued(situation: Situation, verdict: Verdict): Action {
  const { snapshot, ledger, attempts } = situation;
  const { depth, standing } = snapshot;
  const because = whyLeaveQueue(situation, verdict);
  if (because) return { do: "dequeue", because };
  if (isOverdue(situation)) return refused("it was still in the merge queue after ci.timeout_minutes");

  const isDue = attempts.doubts > 0 || attempts.polls % POLLS_PER_QUERY === 0;
  if (isDue && depth !== "final") return { do: "look closer", depth: "final" };
  if (!standing || standing.mergeQueueEntry) return { do: "wait", for: "the merge queue", in: "Self-merge" };
  if (!ledger.enqueued?.confirmed) return { do: "dequeue", because: "the request never got through" };
  // An entry leaves the queue a moment before its pull request shows as merged.
  const why = standing.timelineItems?.nodes[0]?.reason ?? "no reason given";
  return doubt("refused", `the merge queue dropped the pull request (${why})`);
}

function whyLeaveQueue(situation: Situation, verdict: Verdict): string | undefined {
  const { snapshot, ledger, options } = situation;
  const { pull, issue, opinions, feedback, detail } = snapshot;
  if (!options.merge) return "no merge is asked for";
  if (options.security_review && ledger.reviewed !== ledger.delivered) return "a Security review is due";
  if (pull.head.sha !== ledger.enqueued?.commit) return "its head has moved";
  if (pull.base.ref !== ledger.base) return "it was retargeted";
  if (pull.mergeable === false) return "it has a conflict";
  if (verdict.failing.length > 0) return "a check has failed";
  if (snapshot.checks.lacksOtherApps && pull.mergeable_state === "unstable")
    return "a check that can't be read has not passed";
  if (detail && detail.purged.length > 0) return "it would bring back a purged commit";
  if (detail && unwantedClosing(detail)) return "a commit's message would close the issue";
  if (!issue || !opinions || !feedback) return "the issue or the reviews can't be read";
  if (needsRevision(situation)) return "there is Feedback to answer";
  if (feedback.disputed.length > 0) return "a dispute is open again";
  // It may have been what lifted a Hold.
  if (ledger.enqueued.approved && !isApproved(situation)) return "its approval is gone";
  return objections(situation)[0]?.reason;
}

/** GitHub closes an issue for a commit's message too, which would undo a person's taking that out of the body. */
function unwantedClosing({ closingCommits: [commit], bodyClosesIssue }: Detail): string | undefined {
  if (!commit || bodyClosesIssue) return undefined;
  return (
    `the message of commit ${commit.slice(0, 7)} would close the issue, and the pull request no longer says to. ` +
    "Squash it by hand, or put that line back"
  );
}

function unknownParts({ snapshot: { issue, opinions, feedback, standing } }: Situation): string[] {
  const parts = [
    !issue && "the issue",
    !(opinions && feedback) && "the reviews",
    !standing && "whether a review is required",
  ];
  return parts.filter((part) => part !== false);
}

/** Classic protection's demand can't be read. It shows as `behind`, or as a refusal that expects a check anew. */
function mustUpdate({ snapshot: { pull, rules }, attempts }: Situation, { fork, baseTip }: Detail): boolean {
  const refusedAsBehind = /out.of.date|up.to.date|expected/i.test(attempts.answer ?? "");
  return fork !== baseTip && (rules.upToDate || pull.mergeable_state === "behind" || refusedAsBehind);
}

function doubt(kind: Hold["kind"], reason: string): Action {
  return { do: "doubt", ending: held([{ kind, reason }]) };
}

function refused(reason: string): Action {
  return { do: "end", ending: held([{ kind: "refused", reason }]) };
}
