// Whether GitHub would take the Issue branch and its commits. Preflight and `doctor` both ask here.
import { Failure } from "../../base/errors.ts";
import type { GitIdentity } from "../../git/user-settings.ts";
import type { Repo } from "../../github/client.ts";
import {
  breaks,
  classicRequiresSignatures,
  demandOf,
  mayBypass,
  type PushRule,
  readPushRules,
} from "../../github/push-rules.ts";
import type { Rules } from "../../github/rules.ts";

const TO_SIGN = "Set up signing, with a key that GitHub knows: git config --global commit.gpgsign true";

export interface Pusher {
  branch: string;
  isNew: boolean;
  identity: GitIdentity;
  signsCommits: boolean;
}

export async function checkPushRules(repo: Repo, pusher: Pusher): Promise<void> {
  for (const rule of await readPushRules(repo, pusher.branch)) {
    const fault = faultBy(rule, pusher, `Set branch_prefix under [repo."${repo.name}"]`);
    if (fault && !(await mayBypass(repo, rule))) throw new Failure(`A rule of ${repo.name} ${fault}`);
  }
}

/** The push would go through, but nobody could merge it. */
export async function checkSignedForBase(
  repo: Repo,
  base: string,
  rules: Rules,
  { signsCommits }: Pusher,
): Promise<void> {
  if (signsCommits) return;
  if (rules.signatures || (rules.hasClassic && (await classicRequiresSignatures(repo, base)))) {
    throw new Failure(
      `${base} takes only signed commits, and this host doesn't sign. ${TO_SIGN}. To go on all the same, run with --force.`,
    );
  }
}

/** Patterns for the branches that git can't have beside this one, since it keeps refs like files in folders. */
export function clashingNames(branch: string): string[] {
  const names = branch.split("/");
  return [`${branch}/*`, ...names.slice(1).map((_name, index) => names.slice(0, index + 1).join("/"))];
}

export function checkNoClash(branch: string, existing: string[]): void {
  const clash = existing.find((other) => other.startsWith(`${branch}/`) || branch.startsWith(`${other}/`));
  if (!clash) return;
  throw new Failure(
    `git can't have a branch ${branch} beside ${clash}. Rename that, or set another branch_prefix for the repository.`,
  );
}

function faultBy({ type, parameters }: PushRule, pusher: Pusher, toRename: string): string | false | undefined {
  const { branch, isNew, identity, signsCommits } = pusher;
  switch (type) {
    case "creation":
      return isNew && `forbids making the branch ${branch}. ${toRename}, or let the token bypass it.`;
    case "update":
      return `forbids pushing to ${branch}. ${toRename}, or let the token bypass it.`;
    case "branch_name_pattern":
      return (
        parameters &&
        isNew &&
        breaks(branch, parameters) &&
        `says that a branch's name must ${demandOf(parameters)}, and ${branch} fails that. ${toRename}.`
      );
    case "commit_author_email_pattern":
    case "committer_email_pattern":
      return (
        parameters &&
        breaks(identity.email, parameters) &&
        `says that a commit's address must ${demandOf(parameters)}, and ${identity.email} fails that. Set git's user.email.`
      );
    case "required_signatures":
      return !signsCommits && `takes only signed commits on ${branch}, and this host doesn't sign. ${TO_SIGN}`;
    default:
      return undefined;
  }
}
