// What a Run needs the token to be able to do in its repository. Preflight and `doctor` both ask here.
import { Failure } from "../../base/errors.ts";
import { Remote } from "../../git/remote.ts";
import { type Checks, readChecks } from "../../github/checks.ts";
import type { Repo } from "../../github/client.ts";
import { mayOpenPulls } from "../../github/pulls.ts";
import type { Rules } from "../../github/rules.ts";
import { isFineGrained } from "../../github/token.ts";
import type { Connection } from "../../run/run.ts";

export function repoOf({ account, repository }: Connection): Repo {
  return { client: account.client, name: repository.full_name };
}

export function remoteOf({ driver, account, repository }: Connection): Remote {
  return new Remote(driver, repository.clone_url, account.credential);
}

export async function checkCanPush(connection: Connection): Promise<void> {
  const { full_name, archived } = connection.repository;
  if (archived) throw new Failure(`${full_name} is archived, so nothing can be pushed to it. Unarchive it first.`);
  const refusal = await remoteOf(connection).refusalOfPush();
  if (refusal)
    throw new Failure(`The token can't push to ${full_name} (${refusal}). Give it write access to Contents.`);
}

/** A classic token that can push can do this too. */
export async function checkCanOpenPulls(connection: Connection): Promise<void> {
  const { account, repository } = connection;
  const token = await account.credential.token();
  const may = token.permissions
    ? token.permissions.pull_requests === "write"
    : !isFineGrained(token) || (await mayOpenPulls(repoOf(connection), repository.default_branch));
  if (may) return;
  throw new Failure(
    `The token can't open a pull request in ${repository.full_name}. Give it write access to Pull requests.`,
  );
}

/** Gives what there is to read on that commit. */
export async function checkCanReadCi(repo: Repo, commit: string, rules: Rules): Promise<Checks> {
  const checks = await readChecks(repo, commit);
  const unreadable = rules.complete ? checks.unreadable : [...checks.unreadable, "branch rules"];
  if (unreadable.length === 0) return checks;
  throw new Failure(
    `The token can't read the ${unreadable.join(" or ")} of ${repo.name}, so CI would never count as green. ` +
      "Give it read access to Actions, Commit statuses and, for an App, Checks.",
  );
}
