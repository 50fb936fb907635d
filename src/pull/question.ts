// An agent's question is a comment on the issue. A writer's comment or review after it, there or on the draft, is the answer.

import { clip } from "../base/text.ts";
import { type Comment, postComment, readComments } from "../github/comments.ts";
import { withMarker } from "../github/marker.ts";
import { readReviews } from "../github/reviews.ts";
import { hiddenAmong } from "../github/threads.ts";
import { remember } from "../ledger/ledger.ts";
import { defuseComment } from "./defuse.ts";
import type { Delivery } from "./delivery.ts";
import { readDiscussion } from "./feedback/discussion.ts";

const LONGEST_QUESTION = 30_000;

type Asking = Pick<Delivery, "repo" | "issueNumber" | "ledger" | "options">;

/** As soon as it is asked, since the Run may not get as far as posting it. */
export async function noteLastComments(asking: Asking): Promise<void> {
  const { question } = asking.ledger;
  if (question?.after !== null) return;
  const after = (await readBothPlaces(asking)).reduce((last, { id }) => Math.max(last, id), 0);
  const { repo, ledger } = asking;
  const reviews = ledger.pull ? await readReviews(repo, ledger.pull.number, []) : [];
  const earlier_reviews = reviews.filter(({ state }) => state !== "PENDING").map(({ id }) => id);
  await remember(ledger, { question: { ...question, after, earlier_reviews } });
}

/** A new comment, because an edit notifies nobody. */
export async function postQuestion({ repo, issueNumber, ledger }: Asking): Promise<void> {
  const { question } = ledger;
  if (!question || question.posted) return;
  const earlier = (await readComments(repo, issueNumber)).find(
    ({ marker }) => marker.join(" ") === `question ${question.id}`,
  );
  const text = [
    "**thirdshift's agent has a question.**",
    defuseComment(clip(question.text, LONGEST_QUESTION)),
    "<sub>Answer in a comment here. Only the words of those who can write to the repository reach the agent.</sub>",
  ].join("\n\n");
  const after = earlier?.id ?? (await postComment(repo, issueNumber, withMarker(text, "question", question.id)));
  await remember(ledger, { question: { ...question, after, posted: true } });
}

/** A machine account in `review.bots` answers nothing, and neither does a comment that someone has folded away. */
export async function readAnswers(asking: Asking): Promise<(Comment & { on: number })[]> {
  const after = asking.ledger.question?.after;
  if (after === undefined || after === null) return [];
  const comments = (await readBothPlaces(asking)).filter(({ id }) => id > after);
  const answers = [...comments, ...(await laterReviews(asking))].filter(({ voice }) => voice === "writer");
  const hidden = await hiddenAmong(
    asking.repo,
    answers.map(({ node_id }) => node_id),
  );
  return answers.filter(({ node_id }) => !hidden.has(node_id));
}

/** Their bodies and inline comments. A reply in a thread comes with a review of its own. */
async function laterReviews({ repo, issueNumber, ledger, options }: Asking): Promise<(Comment & { on: number })[]> {
  const [pull, earlier] = [ledger.pull?.number, ledger.question?.earlier_reviews];
  if (!pull || !earlier) return [];
  const { reviews, threads } = await readDiscussion(repo, issueNumber, pull, options.review.bots);
  const later = reviews.filter(({ id }) => !earlier.includes(id));
  const inline = [...threads.values()]
    .flat()
    .filter((one) => later.some(({ id }) => id === one.pull_request_review_id));
  return [...later.filter(({ body }) => body), ...inline].map((post) => ({ ...post, on: pull }));
}

async function readBothPlaces({ repo, issueNumber, ledger, options }: Asking): Promise<(Comment & { on: number })[]> {
  const places = ledger.pull ? [issueNumber, ledger.pull.number] : [issueNumber];
  const lists = places.map(async (on) =>
    (await readComments(repo, on, options.review.bots)).map((comment) => ({ ...comment, on })),
  );
  return (await Promise.all(lists)).flat();
}
