// The issue as an agent gets it: only trusted words, and only those that a reader of the page can see.

import { Failure } from "../base/errors.ts";
import { count } from "../base/text.ts";
import type { CommandLog } from "../driver/log.ts";
import type { Repo } from "../github/client.ts";
import { readComments } from "../github/comments.ts";
import { digestOf, type Issue } from "../github/issues.ts";
import { hiddenAmong } from "../github/threads.ts";
import { isTrusted } from "../github/voices.ts";
import { asSeen, withoutInvisibles } from "../markdown/as-seen.ts";
import { issueTextPath } from "../record/layout.ts";
import type { Run } from "./run.ts";
import type { DriverState } from "./state.ts";

/** Past this, no model's context holds the issue. */
const LONGEST_ISSUE = 2_000_000;

export interface IssueText {
  text: string;
  facts: DriverState["issue"];
}

export async function readIssueText(repo: Repo, issue: Issue, log: CommandLog): Promise<IssueText> {
  const all = await readComments(repo, issue.number);
  const trusted = all.filter(isTrusted);
  const hidden = await hiddenAmong(
    repo,
    trusted.map(({ node_id }) => node_id),
  );
  const comments = trusted.filter(({ node_id }) => !hidden.has(node_id));
  const leftOut = all.filter(({ voice }) => voice === "stranger" || voice === "unknown").length;
  const written = [issue.body, ...comments.map(({ body }) => body)].map((text) => text.replaceAll("\r\n", "\n"));
  const length = written.reduce((sum, text) => sum + text.length, 0);
  if (length > LONGEST_ISSUE) {
    throw new Failure(
      `The issue and its comments come to ${length} characters, past the limit of ${LONGEST_ISSUE}. ` +
        "Sum the work up in a new issue.",
    );
  }

  const [title, seen] = [withoutInvisibles(issue.title), written.map(asSeen)];
  if (leftOut > 0) log.once(`Leaving out ${count(leftOut, "comment")} by accounts that can't write to ${repo.name}`);
  if (title !== issue.title || !Bun.deepEquals(seen, written)) {
    log.once("Leaving out hidden text, which a reader of the issue's page can't see");
  }
  const parts = [`# ${title}`, seen[0], ...comments.map(({ by }, at) => `## Comment by ${by}\n\n${seen[at + 1]}`)];
  return {
    text: parts.filter(Boolean).join("\n\n"),
    facts: {
      digest: digestOf(issue),
      updated_at: issue.updated_at,
      last_comment: all.at(-1)?.id ?? 0,
      comments_left_out: leftOut,
    },
  };
}

/** The Run's later prompts get the issue as it is now. The caller has seen to it that this text is trusted. */
export async function takeIssueText(run: Run, issue: Issue): Promise<void> {
  const { text, facts } = await readIssueText(run.repo, issue, run.log);
  run.recorder.attach(issueTextPath(run.address), text);
  run.state.issue = facts;
  run.record.issue.title = issue.title;
}
