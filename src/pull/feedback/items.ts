// Which of all that was said is Feedback, and which of that has had its answer. Pure.

import { clip, oneLine } from "../../base/text.ts";
import type { Comment } from "../../github/comments.ts";
import { digestOf, type Issue } from "../../github/issues.ts";
import type { Review } from "../../github/reviews.ts";
import type { InlineComment } from "../../github/threads.ts";
import { isTrusted, type Voice } from "../../github/voices.ts";
import { keyOf } from "../../ledger/ledger.ts";
import type { Answer, FeedbackItem, Ledger } from "../../ledger/schema.ts";
import { asSeen } from "../../markdown/as-seen.ts";
import { editProse } from "../../markdown/code.ts";
import type { Discussion } from "./discussion.ts";

const DIGEST_LENGTH = 16;
const REQUEST = /^ {0,3}\/thirdshift(?![\w/-])/im;

/** With the posts that it consists of. */
export interface Item extends FeedbackItem {
  posts: (Comment | Review | InlineComment)[];
}

export function itemsIn({ issue, pull, reviews, threads }: Discussion): Item[] {
  const approvedAt = new Map(reviews.flatMap(({ by, state }, at) => (state === "APPROVED" ? [[by, at] as const] : [])));
  // One who has approved since has no more to ask.
  const bodies = reviews.filter(
    (review, at) =>
      isTrusted(review) &&
      ["COMMENTED", "CHANGES_REQUESTED"].includes(review.state) &&
      at > (approvedAt.get(review.by) ?? -1) &&
      asSeen(review.body).trim() !== "",
  );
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

/** The comments that have a line for thirdshift, outside any quotation, code or hidden text. */
export function requestsIn(comments: Comment[], on: number): Item[] {
  const isRequest = ({ body }: Comment): boolean =>
    REQUEST.test(body) &&
    REQUEST.test(
      editProse(
        asSeen(body),
        (prose) => prose,
        () => "code",
      ),
    );
  return comments.filter((one) => isTrusted(one) && isRequest(one)).map((one) => itemOf("comment", one.id, on, [one]));
}

export function editOf(issue: Issue, editor: { by: string; voice: Voice }): Item {
  const digest = digestOf(issue).slice(0, DIGEST_LENGTH);
  const { number } = issue;
  return {
    kind: "edit",
    id: number,
    on: number,
    by: editor.by,
    isBots: editor.voice === "bot",
    digest,
    opening: "",
    posts: [],
  };
}

/** By each item's key and digest, what the replies on GitHub say. Any home's count. */
export function answersIn({ issue, pull, threads }: Discussion): Map<string, Answer> {
  const markers = [...issue.comments, ...pull.comments, ...[...threads.values()].flat()].map(({ marker }) => marker);
  const replies = markers.filter(([kind]) => kind === "reply");
  return new Map(
    replies.map(([, key, digest = "", result, approval]) => [
      `${key} ${digest}`,
      { digest, done: result === "done", last_approval: Number(approval) },
    ]),
  );
}

export function answerTo(item: FeedbackItem, onGitHub: Map<string, Answer>, { answered }: Ledger): Answer | undefined {
  const remembered = answered[keyOf(item)];
  return remembered?.digest === item.digest ? remembered : onGitHub.get(`${keyOf(item)} ${item.digest}`);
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
  return { kind, id, on, by: last?.by ?? "", isBots: last?.voice === "bot", digest, opening, posts };
}
