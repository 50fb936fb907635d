import { type Comment, readComments } from "../../github/comments.ts";
import { hasCommits } from "../../ledger/commits.ts";
import { keyOf, remember } from "../../ledger/ledger.ts";
import type { Result } from "../../pull/delivery.ts";
import { requestsIn } from "../../pull/feedback/items.ts";
import { readAnswers } from "../../pull/question.ts";
import { implementing } from "../../session/implement.ts";
import type { Run } from "../run.ts";
import { holdSession } from "../sessions.ts";
import type { Step } from "../state.ts";
import { needsAnswer } from "../transitions.ts";

export async function implement(run: Run, step: Step & { at: "implement" }): Promise<Result> {
  if (!step.session) await settleRequestsInTask(run);
  await holdSession(run, step, implementing);
  const { question } = run.ledger;
  return question && !(await hasCommits(run)) ? { is: "ended", ending: needsAnswer(question) } : { is: "unpublished" };
}

/** A `/thirdshift` comment from before the pull request, or one that answers a question, is part of this task. */
async function settleRequestsInTask(run: Run): Promise<void> {
  const { repo, issueNumber, ledger, state } = run;
  const isInIssueText = ({ id }: Comment): boolean => id <= state.issue.last_comment;
  const early = ledger.pull || state.issue.last_comment === 0 ? [] : await readComments(repo, issueNumber);
  const answers = await readAnswers(run);
  const given = [
    ...early.filter(isInIssueText),
    ...answers.filter((one) => one.on !== issueNumber || isInIssueText(one)),
  ];
  const settled = requestsIn(given, issueNumber).map((item) => [
    keyOf(item),
    { digest: item.digest, done: true, last_approval: 0 },
  ]);
  await remember(ledger, { answered: { ...ledger.answered, ...Object.fromEntries(settled) } });
}
