import { batchesOf } from "../base/batches.ts";
import { Failure } from "../base/errors.ts";
import type { Settings } from "../config/settings.ts";
import { serverOf, signIn } from "../github/account.ts";
import { parseIssueRef } from "../github/issue-ref.ts";
import { readPulses, SUBJECTS_AT_ONCE } from "../github/pulse.ts";
import { noteFates } from "../record/awaiting.ts";
import { withListsLocked } from "../record/ended-index.ts";
import type { RepoLogs } from "../record/layout.ts";
import type { InboxItem } from "./schema.ts";

/** Notes for each item, as the answers come, whether its issue is closed or its pull request is merged or closed. */
export async function askWhichAreOver(
  items: InboxItem[],
  { repoLogs, settings }: { repoLogs: RepoLogs; settings: Settings },
  isOver: Map<number, boolean>,
): Promise<true> {
  const { repository } = repoLogs;
  const server = serverOf(settings);
  const { client } = signIn({ settings, server, repository }, { signal: new AbortController().signal });
  const subjects = items
    .filter(({ issue }) => parseIssueRef(issue.url)?.host === server.github_host)
    .map(({ issue, pull_request }) => ({ issue: issue.number, pull: parseIssueRef(pull_request ?? "")?.issue }));

  // Each batch is kept as it comes, so that a long history is worked off even if time runs out.
  for (const batch of batchesOf(subjects, SUBJECTS_AT_ONCE)) {
    const pulses = await readPulses({ client, name: repository }, batch, "states only");
    withListsLocked(repoLogs, () => noteFates(repoLogs, pulses));
    for (const [issue, pulse] of pulses) isOver.set(issue, pulse.isOver);
  }
  const withheld = subjects.find(({ issue }) => !isOver.has(issue));
  if (withheld) throw new Failure(`the token may not read ${repository}#${withheld.issue}`);
  return true;
}
