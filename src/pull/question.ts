// An agent's question is a comment on the issue. A writer's comment after it, there or on the draft, is the answer.

import { clip } from "../base/text.ts";
import { type Comment, postComment, readComments } from "../github/comments.ts";
import { withMarker } from "../github/marker.ts";
import { remember } from "../ledger/ledger.ts";
import { defuseComment } from "./defuse.ts";
import type { Delivery } from "./delivery.ts";

const LONGEST_QUESTION = 30_000;

type Asking = Pick<Delivery, "repo" | "issueNumber" | "ledger">;

/** As soon as it is asked, since the Run may not get as far as posting it. */
export async function noteWhatIsNoAnswer(asking: Asking): Promise<void> {
  const { question } = asking.ledger;
  if (question?.after !== null) return;
  const after = (await readBothPlaces(asking)).reduce((last, { id }) => Math.max(last, id), 0);
  await remember(asking.ledger, { question: { ...question, after } });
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

export async function readAnswers(asking: Asking): Promise<(Comment & { on: number })[]> {
  const after = asking.ledger.question?.after;
  if (after === undefined || after === null) return [];
  return (await readBothPlaces(asking)).filter(({ id, voice }) => id > after && voice === "writer");
}

async function readBothPlaces({ repo, issueNumber, ledger }: Asking): Promise<(Comment & { on: number })[]> {
  const places = ledger.pull ? [issueNumber, ledger.pull.number] : [issueNumber];
  const lists = places.map(async (on) => (await readComments(repo, on)).map((comment) => ({ ...comment, on })));
  return (await Promise.all(lists)).flat();
}
