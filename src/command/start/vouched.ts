import { Failure } from "../../base/errors.ts";
import type { Repo } from "../../github/client.ts";
import { editsSince } from "../../github/edits.ts";
import type { Issue } from "../../github/issues.ts";
import { isTrusted } from "../../github/voices.ts";
import { canWrite } from "../../github/writers.ts";

/** A writer vouches for an issue's text by labelling it or running it by hand. Fails if anyone else has changed it since. */
export async function checkNoStrangersEdit(
  repo: Repo,
  issue: Issue,
  since: string,
  bots: string[],
  isKnownEdited = false,
): Promise<void> {
  const edits = await editsSince(repo, issue.number, since, bots);
  const isWriters = async (): Promise<boolean> => Boolean(issue.user && (await canWrite(repo, issue.user.login)));
  // GitHub may list an edit late. Only its author can have made one without being a writer.
  if (edits.every(isTrusted) && (edits.length > 0 || !isKnownEdited || (await isWriters()))) return;
  throw new Failure(
    `Someone who can't write to ${repo.name} has edited the issue since a writer vouched for it. ` +
      "Read it, and then set the label again or run it by hand.",
  );
}
