// What Feedback calls for: a Revision, a Hold, or a wait for a bot that has yet to give it.

import { count, someOf } from "../base/text.ts";
import { MINUTE } from "../base/time.ts";
import { isSameBot } from "../github/voices.ts";
import type { FeedbackItem, Hold } from "../ledger/schema.ts";
import { dueItems } from "./feedback/rounds.ts";
import type { Action, Situation } from "./situation.ts";
import { holdsFor } from "./ways-out.ts";

export function needsRevision({ snapshot, ledger, options, hasMessages }: Situation): boolean {
  return (
    hasMessages || dueItems(snapshot.feedback?.unanswered ?? [], ledger.rounds, options.review.max_rounds).length > 0
  );
}

export function holdsOnFeedback(situation: Situation): Hold[] {
  const { snapshot, ledger, options } = situation;
  const { unanswered = [], disputed = [] } = snapshot.feedback ?? {};
  const from = (items: FeedbackItem[]): string =>
    `${count(items.length, "item")} of Feedback by ${someOf([...new Set(items.map(({ by }) => by))])}`;
  const unposted = ledger.replies.map(({ item }) => item);
  return holdsFor({
    "review rounds":
      unanswered.length > 0 &&
      `${from(unanswered)} had no answer after the ${options.review.max_rounds} Revisions that review.max_rounds allows`,
    "disputed Feedback": disputed.length > 0 && `the agent did not act on ${from(disputed)}`,
    "unanswered Feedback": unposted.length > 0 && `GitHub refused the reply to ${from(unposted)}`,
  });
}

/** The listed bots that have not reviewed this head, and have not yet been given up on. */
export function awaitedBots({ snapshot: { pull, feedback }, ledger, options }: Situation): string[] {
  if (!options.merge || ledger.missed_reviews?.commit === pull.head.sha) return [];
  const reviews = feedback?.discussion.reviews.filter(({ voice }) => voice === "bot") ?? [];
  // A reply in a thread shows as a review too, with no body.
  const replies = [...(feedback?.discussion.threads.values() ?? [])].flatMap((comments) => comments.slice(1));
  const ofReplies = new Set(replies.map(({ pull_request_review_id }) => pull_request_review_id));
  const ofHead = reviews.filter(
    ({ id, body, commit_id }) => commit_id === pull.head.sha && (body || !ofReplies.has(id)),
  );
  return options.review.bots.filter((bot) => !ofHead.some(({ by }) => isSameBot(by, bot)));
}

export function waitForBots({ elapsed, options }: Situation, bots: string[]): Action {
  if (elapsed.waited >= options.review.wait_minutes * MINUTE) return { do: "give up on bots", bots };
  return { do: "wait", for: `a review by ${someOf(bots)}`, in: "CI watch" };
}
