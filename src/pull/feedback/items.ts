// Which of all that was said is Feedback, and which of that has had its answer. Pure.

import { clip, oneLine } from "../../base/text.ts";
import type { Comment } from "../../github/comments.ts";
import { digestOf, type Issue } from "../../github/issues.ts";
import type { Review } from "../../github/reviews.ts";
import type { InlineComment } from "../../github/threads.ts";
import { isTrusted, type Voice } from "../../github/voices.ts";
import type { FeedbackItem } from "../../ledger/schema.ts";
import { asSeen } from "../../markdown/as-seen.ts";
import { editProse } from "../../markdown/code.ts";
import type { Discussion } from "./discussion.ts";

const DIGEST_LENGTH = 16;
const REQUEST = /^ {0,3}\/thirdshift(?![\w/-])/im;
/** Mail programs and rich-text pastes quote in HTML. `asSeen` has left these tags bare. */
const HTML_QUOTE = /<(blockquote|pre|code)>.*?<\/\1>/gs;

/** With the posts that it consists of. */
export interface Item extends FeedbackItem {
  posts: (Comment | Review | InlineComment)[];
}

export function itemsIn({ issue, pull, reviews, threads }: Discussion): Item[] {
  const approvedAt = new Map(reviews.flatMap(({ by, state }, at) => (state === "APPROVED" ? [[by, at] as const] : [])));
  // One who has approved since has no more to ask.
  const isAsking = ({ by, state, body }: Review, at: number): boolean =>
    ["COMMENTED", "CHANGES_REQUESTED"].includes(state) && at > (approvedAt.get(by) ?? -1) && asSeen(body).trim() !== "";
  const bodies = reviews.filter((review, at) => isTrusted(review) && (isAsking(review, at) || isRequest(review)));
  return [
    ...bodies.map((review) => itemOf("review", review.id, pull.number, [review])),
    ...[...threads].flatMap(([id, comments]) => {
      // A bot that answers each reply would go on for ever, so only its first word counts.
      const posts = comments.filter(({ voice }, at) => voice === "writer" || (voice === "bot" && at === 0));
      return posts.length > 0 ? itemOf("thread", id, pull.number, posts) : [];
    }),
    ...[issue, pull].flatMap(({ number, comments }) => requestsIn(comments, number)),
  ];
}

export function requestsIn(comments: Comment[], on: number): Item[] {
  return comments.filter((one) => isTrusted(one) && isRequest(one)).map((one) => itemOf("comment", one.id, on, [one]));
}

/** True if it has a line for thirdshift, outside any quotation, code or hidden text. */
export function isRequest({ body }: { body: string }): boolean {
  const keep = (prose: string): string => prose;
  return REQUEST.test(body) && REQUEST.test(editProse(asSeen(body), keep, () => "code").replace(HTML_QUOTE, "code"));
}

/** The editor is unknown where a person's own Run has vouched for the text. */
export function editOf(issue: Issue, editor?: { by: string; voice: Voice }): Item {
  const [id, digest] = [issue.number, digestOf(issue).slice(0, DIGEST_LENGTH)];
  const who = { by: editor?.by ?? "the issue's editor", isFromBot: editor?.voice === "bot" };
  return { kind: "edit", id, on: id, ...who, digest, opening: "", posts: [] };
}

/** Without its posts, as the Ledger keeps it. */
export function toKeep({ posts: _, ...item }: Item): FeedbackItem {
  return item;
}

function itemOf(kind: Item["kind"], id: number, on: number, posts: Item["posts"]): Item {
  const last = posts.at(-1);
  // A bot edits its thread's first comment to note that it has been seen to.
  const words = posts.map((post) => (kind === "thread" && post.voice === "bot" ? post.id : `${post.id} ${post.body}`));
  const digest = digestOf({ title: kind, body: words.join(" ") }).slice(0, DIGEST_LENGTH);
  const opening = kind === "thread" ? "" : clip(oneLine(asSeen(last?.body ?? "")), 200);
  return { kind, id, on, by: last?.by ?? "", isFromBot: last?.voice === "bot", digest, opening, posts };
}
