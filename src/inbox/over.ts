import { batchesOf } from "../base/batches.ts";
import { Failure } from "../base/errors.ts";
import type { Settings } from "../config/settings.ts";
import { serverOf, signIn } from "../github/account.ts";
import { parseIssueRef } from "../github/issue-ref.ts";
import { readPulses, SUBJECTS_AT_ONCE } from "../github/pulse.ts";
import { noteFates, wasClosed } from "../record/awaiting.ts";
import { withListsLocked } from "../record/ended-index.ts";
import type { RepoLogs } from "../record/layout.ts";
import { answeredIn, lookForAnswers } from "./answers.ts";
import type { InboxItem } from "./schema.ts";

/** It fills as the replies come, since time may run out. */
export interface News {
  /** By issue: whether it is closed, or its pull request is merged or closed. */
  isOver: Map<number, boolean>;
  /** The ids of the Commands whose question has an answer. */
  answered: Set<string>;
}

export async function askForNews(
  items: InboxItem[],
  { repoLogs, settings }: { repoLogs: RepoLogs; settings: Settings },
  { isOver, answered }: News,
): Promise<true> {
  for (const id of answeredIn(repoLogs)) answered.add(id);
  const { repository } = repoLogs;
  const server = serverOf(settings);
  const { client } = signIn({ settings, server, repository }, { signal: new AbortController().signal });
  const repo = { client, name: repository };
  const subjects = items
    .filter(({ issue }) => parseIssueRef(issue.url)?.host === server.github_host)
    .map(({ id, need, issue, pull_request }) => ({
      id,
      need,
      issue: issue.number,
      pull: parseIssueRef(pull_request ?? "")?.issue,
      wasClosed: wasClosed(repoLogs, issue.number),
    }))
    .sort((a, b) => Number(a.wasClosed) - Number(b.wasClosed));

  // Each batch is kept as it comes, and those known to be closed go last, so that a long history is worked off even if
  // time runs out.
  for (const batch of batchesOf(subjects, SUBJECTS_AT_ONCE)) {
    const pulses = await readPulses(repo, batch, "states only");
    withListsLocked(repoLogs, () => noteFates(repoLogs, pulses));
    for (const [issue, pulse] of pulses) isOver.set(issue, pulse.isOver);
  }
  const questions = subjects.filter(({ need, issue }) => need === "answer" && isOver.get(issue) === false);
  await lookForAnswers(questions, { repo, repoLogs, settings }, answered);
  const withheld = subjects.find(({ issue }) => !isOver.has(issue));
  if (withheld) throw new Failure(`the token may not read ${repository}#${withheld.issue}`);
  return true;
}
