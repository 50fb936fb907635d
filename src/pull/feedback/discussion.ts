import type { Repo } from "../../github/client.ts";
import { type Comment, readComments } from "../../github/comments.ts";
import { type Review, readReviews } from "../../github/reviews.ts";
import { type InlineComment, readInlineComments } from "../../github/threads.ts";

/** All that has been said on an issue and its pull request. Reading it again is free of quota while it stays so. */
export interface Discussion {
  issue: { number: number; comments: Comment[] };
  pull: { number: number; comments: Comment[] };
  reviews: Review[];
  /** Each thread's comments, oldest first, by the id of its first. */
  threads: Map<number, InlineComment[]>;
}

export async function readDiscussion(repo: Repo, issue: number, pull: number, bots: string[]): Promise<Discussion> {
  const [onIssue, onPull, inline] = await Promise.all([
    readComments(repo, issue, bots),
    readComments(repo, pull, bots),
    readInlineComments(repo, pull, bots),
  ]);
  // After its comments, so that none is seen without its review.
  const reviews = await readReviews(repo, pull, bots);
  // The token's own account is shown the review that its owner is still writing.
  const pending = new Set(reviews.filter(({ state }) => state === "PENDING").map(({ id }) => id));
  const published = inline.filter((one) => !pending.has(one.pull_request_review_id ?? 0)).sort((a, b) => a.id - b.id);
  return {
    issue: { number: issue, comments: onIssue },
    pull: { number: pull, comments: onPull },
    reviews: reviews.filter(({ id }) => !pending.has(id)),
    threads: Map.groupBy(published, ({ id, in_reply_to_id }) => in_reply_to_id ?? id),
  };
}

export function postsIn({ issue, pull, reviews, threads }: Discussion): (Comment | Review | InlineComment)[] {
  return [...issue.comments, ...pull.comments, ...reviews, ...[...threads.values()].flat()];
}

export function lastApproval({ reviews }: Discussion): number {
  return reviews.reduce(
    (last, { id, state, voice }) => (state === "APPROVED" && voice === "writer" ? Math.max(last, id) : last),
    0,
  );
}

/** Changes whenever a writer says something. Ids of different kinds can't be compared, so it is a checksum. */
export function lastWordIn(discussion: Discussion): number {
  // Under a person's token, each reply of thirdshift's shows as an empty review of theirs.
  const isEmptyReview = (post: Comment | Review): boolean =>
    "state" in post && post.state === "COMMENTED" && !post.body;
  const words = postsIn(discussion).filter((post) => post.voice === "writer" && !isEmptyReview(post));
  return words.length > 0 ? Bun.hash.crc32(words.map(({ id }) => id).join()) : 0;
}
