import { Failure } from "../../base/errors.ts";
import { digestOf, readIssue } from "../../github/issues.ts";
import { hiddenAmong } from "../../github/threads.ts";
import { isTrusted } from "../../github/voices.ts";
import { keyOf } from "../../ledger/ledger.ts";
import type { Result } from "../../pull/delivery.ts";
import { postsIn } from "../../pull/feedback/discussion.ts";
import { editOf } from "../../pull/feedback/items.ts";
import { FeedbackReader } from "../../pull/feedback/read.ts";
import { dueItems } from "../../pull/feedback/rounds.ts";
import { batchOf, contextOf } from "../../pull/feedback/wording.ts";
import { catchUp } from "../../pull/publish.ts";
import { type RevisionTask, revising } from "../../session/revision.ts";
import { takeIssueText } from "../issue-text.ts";
import type { Run } from "../run.ts";
import { holdSession } from "../sessions.ts";
import type { Step } from "../state.ts";

export async function revision(run: Run, step: Step & { at: "Revision" }): Promise<Result> {
  const { ledger, mailbox } = run;
  let task: RevisionTask = { batch: [], deferred: [], context: "" };
  if (!step.session) {
    const isBegun = ledger.unfinished?.kind === "Revision";
    if (!isBegun) {
      // A reviewer may have committed a suggestion.
      const conflict = await catchUp(run);
      if (conflict) return conflict;
    }
    task = await readTask(run);
    if (task.batch.length === 0 && mailbox.read().length === 0 && !isBegun) return { is: "unpublished" };
  }
  await holdSession(run, step, (host, brief) => revising(host, brief, task));
  return { is: "unpublished" };
}

async function readTask(run: Run): Promise<RevisionTask> {
  const { repo, issueNumber, ledger, state, options } = run;
  if (!ledger.pull) throw new Failure("the Ledger has no pull request to revise");
  const issue = await readIssue(repo, issueNumber);
  const feedback = await new FeedbackReader(run).read(ledger.pull.number, issue, true);
  const items = [...dueItems(feedback.unanswered, ledger.rounds, options.review.max_rounds)];

  // Whoever began the Run has vouched for the text as it was then.
  const isVouchedFor = digestOf(issue) === state.issue.digest;
  const hasEditItem = items.some(({ kind }) => kind === "edit");
  if (isVouchedFor || hasEditItem) await takeIssueText(run, issue);
  if (isVouchedFor && !hasEditItem && digestOf(issue) !== ledger.issue?.digest) {
    items.unshift(editOf(issue));
  }

  const shown = postsIn(feedback.discussion).filter((post) => isTrusted(post) && post.body);
  const readable = {
    ...feedback,
    hidden: await hiddenAmong(
      repo,
      shown.map(({ node_id }) => node_id),
    ),
  };
  const batch = batchOf(items, readable);
  const taken = new Set(batch.map(({ item }) => keyOf(item)));
  return { batch, deferred: items.map(keyOf).filter((key) => !taken.has(key)), context: contextOf(readable) };
}
