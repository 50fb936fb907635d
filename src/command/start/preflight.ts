import { Failure } from "../../base/errors.ts";
import { count } from "../../base/text.ts";
import { home } from "../../config/paths.ts";
import { checkDiskSpace } from "../../driver/disk.ts";
import type { Options } from "../../driver/options.ts";
import { workspaceOf } from "../../driver/workspaces.ts";
import { gitVersion } from "../../git/git.ts";
import { Remote } from "../../git/remote.ts";
import { type GitIdentity, noIdentity } from "../../git/user-settings.ts";
import type { Workspace } from "../../git/workspace.ts";
import type { Repo } from "../../github/client.ts";
import { digestOfComments, type Issue, isAt, readIssue, readTrustedComments } from "../../github/issues.ts";
import { isMerged } from "../../github/pulls.ts";
import { ADAPTERS } from "../../harness/adapters.ts";
import type { Ledger } from "../../ledger/schema.ts";
import type { Shelf } from "../../record/layout.ts";
import type { Connection } from "../../run/run.ts";
import { issueAsText } from "../../session/prompts.ts";
import { checkKeptWorkspace, chooseBranch, ledgerToBeginWith } from "./branch.ts";
import type { RunRequest } from "./request.ts";
import { checkCanPush, checkEffort, findHarness } from "./requirements.ts";

/** Past this, no model's context holds the issue. */
const LONGEST_ISSUE = 2_000_000;

export interface Plan {
  issue: Issue;
  issueText: string;
  commentsDigest: string;
  ledger: Ledger;
  workspace: Workspace;
  isMerged: boolean;
  identity: GitIdentity;
  executable: string;
}

/** Finds what would stop the Run, before anything is created. */
export async function preflight(
  { driver, settings, account, repository }: Connection,
  shelf: Shelf,
  request: RunRequest,
  options: Options,
): Promise<Plan> {
  const repo = { client: account.client, name: repository.full_name };
  const adapter = ADAPTERS[options.harness];

  const issue = await readRunnableIssue(repo, request.issue);
  const choice = await chooseBranch(repo, { shelf, issue, defaultBranch: repository.default_branch });
  const merged = choice.pull !== undefined && isMerged(choice.pull);
  if (issue.state !== "open" && !merged) {
    throw new Failure(`${repo.name}#${issue.number} is closed. Reopen it if there is work to do.`);
  }
  checkCanPush(repository);
  await gitVersion(driver);
  const executable = findHarness(adapter);
  await checkEffort(adapter, options, driver.env);
  checkDiskSpace(home());

  const remote = new Remote(driver, repository.clone_url, account.credential);
  const [ledger, trusted] = await Promise.all([
    ledgerToBeginWith(remote, choice, { shelf, request, defaultBranch: repository.default_branch }),
    readTrustedComments(repo, issue.number),
  ]);
  const workspace = await workspaceOf(driver, {
    place: { host: options.github_host, repository: repo.name, cloneUrl: repository.clone_url },
    branch: ledger.branch,
    settings,
    options,
    executable,
  });
  const { launcher, user } = workspace.git.context;
  const identity = user.identity ?? (await account.app?.identity(account.client, options.github_host));
  if (!identity) throw noIdentity();
  await launcher.try();
  await checkKeptWorkspace(workspace, ledger);
  const { comments, leftOut } = trusted;
  if (leftOut > 0) {
    driver.log.info(`Leaving out ${count(leftOut, "comment")} by accounts that can't write to ${repo.name}`);
  }
  const issueText = issueAsText(issue, comments);
  if (issueText.length > LONGEST_ISSUE) {
    throw new Failure(
      `The issue and its comments come to ${issueText.length} characters, past the limit of ${LONGEST_ISSUE}. ` +
        "Sum the work up in a new issue.",
    );
  }
  return {
    issue,
    issueText,
    commentsDigest: digestOfComments(trusted),
    ledger,
    workspace,
    isMerged: merged,
    identity,
    executable,
  };
}

async function readRunnableIssue(repo: Repo, number: number): Promise<Issue> {
  const issue = await readIssue(repo, number);
  const label = `${repo.name}#${number}`;
  if (issue.pull_request) throw new Failure(`${label} is a pull request, not an issue. Give the URL of an issue.`);
  if (!isAt(issue, repo.name, number)) {
    throw new Failure(`${label} has been moved. Run it at its new address: ${issue.html_url}`);
  }
  return issue;
}
