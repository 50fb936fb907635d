// Feedback as an agent gets it: only trusted words, and only those that a reader of the page can see.

import { clipMiddle } from "../../base/text.ts";
import type { Comment } from "../../github/comments.ts";
import type { Review } from "../../github/reviews.ts";
import type { InlineComment } from "../../github/threads.ts";
import { isTrusted } from "../../github/voices.ts";
import type { FeedbackItem } from "../../ledger/schema.ts";
import { asSeen } from "../../markdown/as-seen.ts";
import { type Item, toKeep } from "./items.ts";
import type { Feedback } from "./read.ts";

const MOST_ITEMS = 100;
const LONGEST_BATCH = 300_000;
const LONGEST_COMMENT = 20_000;
const LONGEST_HUNK = 3000;
/** Of a thread its first and its last ones, and of the conversation its last. */
const MOST_COMMENTS = 20;
const LONGEST_CONTEXT = 40_000;

type Post = Comment | Review | InlineComment;

/** With the node ids of the posts that someone has folded away. */
type Readable = Feedback & { hidden: Set<string> };

/** As many items as one Revision takes, people's first, each with its text. */
export function batchOf(items: Item[], feedback: Readable): { item: FeedbackItem; text: string }[] {
  const batch = [];
  let length = 0;
  for (const item of items.toSorted((a, b) => Number(a.isFromBot) - Number(b.isFromBot)).slice(0, MOST_ITEMS)) {
    if (length > LONGEST_BATCH) break;
    const text = textOf(item, feedback);
    length += text.length;
    batch.push({ item: toKeep(item), text });
  }
  return batch;
}

/** What else writers and listed bots have said. Writers' comments on the issue are part of its text. */
export function contextOf({ discussion, unanswered, hidden }: Readable): string {
  const given = new Set(unanswered.flatMap(({ posts }) => posts));
  const others = [
    ...discussion.issue.comments.filter(({ voice }) => voice === "bot"),
    ...discussion.reviews.filter(({ state }) => state === "APPROVED"),
    ...discussion.pull.comments,
  ].filter((post) => isTrusted(post) && post.body.trim() && !given.has(post) && !hidden.has(post.node_id));
  return clipMiddle(others.slice(-MOST_COMMENTS).map(wordsOf).join("\n\n"), LONGEST_CONTEXT);
}

export function wordsOf({ by, voice, body }: Post): string {
  if (voice === "stranger" || voice === "unknown")
    return "(A comment by someone who can't write to the repository is left out.)";
  const seen = clipMiddle(asSeen(body.replaceAll("\r\n", "\n")).trim(), LONGEST_COMMENT);
  return `${voice === "thirdshift" ? "You" : by} wrote:\n${seen}`;
}

function textOf({ kind, id, by, posts }: Item, { discussion, hidden }: Readable): string {
  if (kind === "edit") return `## Item ${id}: ${by} has edited the issue`;
  if (kind !== "thread") return [`## Item ${id}: a ${kind}`, ...posts.map(wordsOf)].join("\n\n");

  const [first, ...replies] = discussion.threads.get(id) ?? [];
  if (!first) return "";
  const trusted = replies.filter(({ voice }) => voice !== "stranger");
  const recent = new Set<Post>([...trusted.slice(-MOST_COMMENTS), ...posts.slice(-MOST_COMMENTS)]);
  const shown = [first, ...replies.filter((one) => recent.has(one))].filter(({ node_id }) => !hidden.has(node_id));
  const hunk = first.diff_hunk && `It ends this hunk:\n${first.diff_hunk.slice(-LONGEST_HUNK)}`;
  return [`## Item ${id}: a thread on ${placeOf(first)}`, hunk, ...shown.map(wordsOf)].filter(Boolean).join("\n\n");
}

function placeOf({ path, line, start_line, original_line, original_start_line }: InlineComment): string {
  const lines = (last: number, first?: number | null): string => (first ? `lines ${first} to ${last}` : `line ${last}`);
  if (line) return `${path}, ${lines(line, start_line)}`;
  return original_line ? `${path}, at what was ${lines(original_line, original_start_line)}` : path;
}
