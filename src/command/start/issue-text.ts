// The issue as an agent gets it: only trusted words, and only those that a reader of the page can see.
import { Failure } from "../../base/errors.ts";
import { count } from "../../base/text.ts";
import type { CommandLog } from "../../driver/log.ts";
import type { Repo } from "../../github/client.ts";
import { digestOfComments, type Issue, readTrustedComments } from "../../github/issues.ts";
import { asSeen, withoutInvisibles } from "../../markdown/as-seen.ts";

/** Past this, no model's context holds the issue. */
const LONGEST_ISSUE = 2_000_000;

export interface IssueText {
  text: string;
  commentsDigest: string;
  commentsLeftOut: number;
}

export async function readIssueText(repo: Repo, issue: Issue, log: CommandLog): Promise<IssueText> {
  const trusted = await readTrustedComments(repo, issue.number);
  const { comments, leftOut } = trusted;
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
  const parts = [
    `# ${title}`,
    seen[0],
    ...comments.map(({ author }, at) => `## Comment by ${author}\n\n${seen[at + 1]}`),
  ];
  return {
    text: parts.filter(Boolean).join("\n\n"),
    commentsDigest: digestOfComments(trusted),
    commentsLeftOut: leftOut,
  };
}
