// After the push, each item gets one reply in its own place.

import { clip } from "../../base/text.ts";
import type { Driver } from "../../driver/driver.ts";
import { postComment } from "../../github/comments.ts";
import { withMarker } from "../../github/marker.ts";
import { type Pull, requestReview } from "../../github/pulls.ts";
import { readOpinions } from "../../github/reviews.ts";
import { readThreads, replyInThread, resolveThread } from "../../github/threads.ts";
import { Refusal, unlessRefused } from "../../github/transport.ts";
import { keyOf, remember } from "../../ledger/ledger.ts";
import type { FeedbackItem, Reply, Settlement } from "../../ledger/schema.ts";
import { defuseComment } from "../defuse.ts";
import type { Delivery } from "../delivery.ts";
import { lastApproval, readDiscussion } from "./discussion.ts";
import { itemsIn } from "./items.ts";
import { markerFor, settlementsIn, versionOf } from "./settlements.ts";

const LONGEST_REPLY = 10_000;

type Replying = Pick<Delivery, "driver" | "repo" | "issueNumber" | "ledger" | "options">;

/** A reply that GitHub refuses stays in the Ledger, and holds the merge until a later Run has posted it. */
export async function postReplies(replying: Replying, pull: Pull): Promise<void> {
  const { driver, repo, issueNumber, ledger, options } = replying;
  if (ledger.replies.length === 0) return;
  const discussion = await readDiscussion(repo, issueNumber, pull.number, options.review.bots);
  // A crash may have come between a reply and its note.
  const posted = settlementsIn(discussion);
  const [answered, refused] = [{ ...ledger.answered }, [] as Reply[]];

  for (const [at, reply] of ledger.replies.entries()) {
    const { item, done } = reply;
    const last = posted.get(keyOf(item));
    // Replies that had to wait may be to several versions of one item, and are posted in order.
    const isLast = (one: Reply): boolean =>
      keyOf(one.item) === keyOf(item) && one.item.digest === last?.digest && one.done === last.done;
    const earlier = ledger.replies.slice(at).some(isLast) ? last : undefined;
    const settlement = earlier ?? { digest: item.digest, done, last_approval: lastApproval(discussion) };
    const isDeleted = item.kind === "thread" && !discussion.threads.has(item.id);
    try {
      if (!earlier && !isDeleted) await post(replying, reply, settlement);
      answered[keyOf(item)] = settlement;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      driver.log.warnOnce(`could not reply to ${item.by}: ${error.message}`);
      refused.push(reply);
    }
  }

  const given = ledger.replies.filter((reply) => !refused.includes(reply));
  await unlessWarned(driver, "resolve a bot's thread", resolveBotsThreads(replying, pull, given));
  await askAgain(replying, pull, given);
  await remember(ledger, { answered, replies: refused });
}

async function post({ repo, ledger }: Replying, reply: Reply, settlement: Settlement): Promise<void> {
  const { item } = reply;
  const commit = ledger.delivered?.slice(0, 12);
  const verdict = reply.done ? (reply.is_in_a_commit ? "Done in" : "Answered, with no change to") : "Not done, as of";
  const parts = [quotationOf(item), clip(reply.text, LONGEST_REPLY)].filter(Boolean).map(defuseComment);
  const text = [...parts, `<sub>${verdict} ${commit}, by thirdshift's agent.</sub>`].join("\n\n");
  const body = withMarker(text, ...markerFor(item, settlement));
  if (item.kind === "thread") await replyInThread(repo, item.on, item.id, body);
  else await postComment(repo, item.on, body);
}

function quotationOf({ kind, by, opening }: FeedbackItem): string {
  if (kind === "thread") return "";
  return kind === "edit" ? "> The issue was edited." : `> ${by}: ${opening}`;
}

/** People resolve their own, and any that they have joined since the agent read it. */
async function resolveBotsThreads(
  { repo, issueNumber, options }: Replying,
  pull: Pull,
  replies: Reply[],
): Promise<void> {
  const due = replies.filter(({ item, done }) => done && item.kind === "thread" && item.isFromBot);
  if (due.length === 0) return;
  const threads = await readThreads(repo, pull.number);
  const present = itemsIn(await readDiscussion(repo, issueNumber, pull.number, options.review.bots)).map(versionOf);
  for (const { item } of due.filter((reply) => present.includes(versionOf(reply.item)))) {
    const thread = threads.get(item.id);
    if (thread && !thread.isResolved) await resolveThread(repo, thread.id);
  }
}

async function askAgain({ driver, repo }: Replying, pull: Pull, replies: Reply[]): Promise<void> {
  if (replies.every(({ item }) => item.isFromBot)) return;
  for (const { by, is } of (await unlessRefused(readOpinions(repo, pull.number))) ?? []) {
    if (is !== "changes requested" || by.endsWith("[bot]")) continue;
    await unlessWarned(driver, `ask ${by} for another review`, requestReview(repo, pull, by));
  }
}

async function unlessWarned({ log }: Driver, what: string, attempt: Promise<void>): Promise<void> {
  try {
    await attempt;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    log.warn(`could not ${what}: ${error.message}`);
  }
}
