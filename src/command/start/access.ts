// What a Run needs the token to be able to do in its repository. Preflight and `doctor` both ask here.
import { Failure } from "../../base/errors.ts";
import type { Options } from "../../driver/options.ts";
import { Remote } from "../../git/remote.ts";
import { type Checks, readChecks } from "../../github/checks.ts";
import type { Repo } from "../../github/client.ts";
import { allowedMethods } from "../../github/merge.ts";
import { mayOpenPulls } from "../../github/pulls.ts";
import type { Rules } from "../../github/rules.ts";
import { hasPermissions } from "../../github/token.ts";
import type { Connection } from "../../run/run.ts";

export function repoOf({ account, repository }: Connection): Repo {
  return { client: account.client, name: repository.full_name };
}

export function remoteOf({ driver, account, repository }: Connection): Remote {
  return new Remote(driver, repository.clone_url, account.credential);
}

export function checkIsNotArchived({ repository: { full_name, archived } }: Connection): void {
  if (archived) throw new Failure(`${full_name} is archived, so nothing can be pushed to it. Unarchive it first.`);
}

/** A Run that has pushed its Claim needn't ask. */
export async function checkCanPush(connection: Connection): Promise<void> {
  const { full_name } = connection.repository;
  checkIsNotArchived(connection);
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
    : !hasPermissions(token) || (await mayOpenPulls(repoOf(connection), repository.default_branch));
  if (may) return;
  throw new Failure(
    `The token can't open a pull request in ${repository.full_name}. Give it write access to Pull requests.`,
  );
}

/** Gives what there is to read on that commit. */
export async function checkCanReadCi(connection: Connection, commit: string, rules: Rules): Promise<Checks> {
  const repo = repoOf(connection);
  const checks = await readChecks(repo, commit);
  const unreadable = [
    ...checks.unreadable,
    ...(rules.complete ? [] : ["branch rules"]),
    // Unlike a fine-grained token, an App can be given that permission.
    ...(checks.lacksOtherApps && connection.account.app ? ["check runs"] : []),
  ];
  if (unreadable.length === 0) return checks;
  throw new Failure(
    `The token can't read the ${unreadable.join(" or ")} of ${repo.name}, so CI would never count as green. ` +
      "Give it read access to Actions, Commit statuses and, for an App, Checks.",
  );
}

/** Gives the method. A merge queue has its own. */
export function checkMergeMethod({ repository }: Connection, rules: Rules, { merge_method }: Options): string {
  if (rules.mergeQueue) return "the merge queue";
  const methods = allowedMethods(repository).filter((one) => rules.methods.includes(one));
  const method = methods.find((one) => one === (merge_method ?? one));
  if (method) return method;
  const wayOut = methods.length > 0 ? `Set it to ${methods.join(" or ")}.` : "Allow one in its settings.";
  throw new Failure(
    `${repository.full_name} doesn't allow ${merge_method ? `merge.method "${merge_method}"` : "any merge method"}. ${wayOut}`,
  );
}
