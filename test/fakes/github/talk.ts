// Comments, reviews and threads, with the traps that GitHub's users report.
import { refuse } from "./refuse.ts";

const LONGEST_BODY = 262_144;
const MOST_COMMENTS = 2500;

let lastId = 5_000_000_000;

/** Ids rise across a whole server, and are past 32 bits. */
export const nextId = () => ++lastId;

let lastTime = 0;

/** GitHub's times are whole seconds. Here no two things share one, unless a test says so. */
export function now() {
  lastTime = Math.max(lastTime + 1000, Date.UTC(2027, 0, 2));
  return new Date(lastTime).toISOString().replace(".000", "");
}

export const userJson = (by) => by && { login: by, type: /\[bot\]$|^Copilot$/.test(by) ? "Bot" : "User" };

/** GraphQL leaves the suffix out. */
export const actorNode = (by) => by && { __typename: userJson(by).type, login: by.replace("[bot]", "") };

/** Tests may push a comment with only its author and body. */
export function numbered(posts) {
  for (const post of posts) post.id ??= nextId();
  return posts;
}

export function postJson({ id, by, body = "" }) {
  return { id, node_id: `POST_${id}`, user: userJson(by), body };
}

export function inlineJson(pull) {
  return pull.threads.flatMap(({ comments, path, line, start_line = null, outdated }) =>
    comments.map((comment, at) => ({
      ...postJson(comment),
      ...(at > 0 && { in_reply_to_id: comments[0].id }),
      pull_request_review_id: comment.review,
      ...{ path, original_start_line: start_line, original_line: line },
      ...(outdated ? { start_line: null, line: null } : { start_line, line }),
      diff_hunk: `@@ -0,0 +1,${line} @@\n+the code of ${path}`,
    })),
  );
}

export function addComment(place, by, body) {
  if (place.locked) return refuse(403, "Unable to create comment because issue is locked.");
  if (numbered(place.comments).length >= MOST_COMMENTS)
    return refuse(403, "Commenting is disabled on issues with more than 2500 comments");
  if (Buffer.byteLength(body) > LONGEST_BODY) return refuse(422, "Body is too long (maximum is 65536 characters)");
  place.comments.push({ id: nextId(), by, body });
  return Response.json(postJson(place.comments.at(-1)), { status: 201 });
}

export function addReply(repo, pull, by, { body, in_reply_to }) {
  const thread = pull.threads.find(({ comments }) => comments[0].id === in_reply_to);
  if (!thread) return refuse(422, "Parent comment not found");
  if (pull.reviews.some((review) => review.by === by && review.state === "PENDING")) {
    return refuse(422, "user_id can only have one pending review per pull request");
  }
  return Response.json(postJson(repo.reply(pull, thread, by, body)), { status: 201 });
}

export function everyPost(repo) {
  const places = [...repo.issues.values(), ...repo.pulls];
  const inReviews = repo.pulls.flatMap((pull) => [
    ...pull.reviews,
    ...pull.threads.flatMap(({ comments }) => comments),
  ]);
  return [...places.flatMap(({ comments }) => comments), ...inReviews];
}
