import { batchesOf } from "../base/batches.ts";
import type { Settings } from "../config/settings.ts";
import { serverOf, signIn } from "../github/account.ts";
import { parseIssueRef } from "../github/issue-ref.ts";
import { readPulses, SUBJECTS_AT_ONCE } from "../github/pulse.ts";
import { forgetNeeds } from "../record/awaiting.ts";
import type { RepoLogs } from "../record/layout.ts";
import { ifWritable } from "../record/open-index.ts";
import type { InboxItem } from "./schema.ts";

/** The numbers of the issues that are closed, or whose pull request is merged or closed. They are not asked about again. */
export async function askWhichAreOver(
  items: InboxItem[],
  repoLogs: RepoLogs,
  settings: Settings,
): Promise<Set<number>> {
  const { repository } = repoLogs;
  const server = serverOf(settings);
  const { client } = signIn({ settings, server, repository }, { signal: new AbortController().signal });
  const subjects = items
    .filter(({ issue }) => parseIssueRef(issue.url)?.host === server.github_host)
    .map(({ issue, pull_request }) => ({ issue: issue.number, pull: parseIssueRef(pull_request ?? "")?.issue }));

  const over = new Set<number>();
  // Each batch is kept as it comes, so that a long history is worked off even if time runs out.
  for (const batch of batchesOf(subjects, SUBJECTS_AT_ONCE)) {
    const pulses = await readPulses({ client, name: repository }, batch, "states only");
    const issues = [...pulses].flatMap(([issue, { isOver }]) => (isOver ? issue : []));
    ifWritable(() => forgetNeeds(repoLogs, issues));
    for (const issue of issues) over.add(issue);
  }
  return over;
}
