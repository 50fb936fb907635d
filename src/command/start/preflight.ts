import { Failure } from "../../base/errors.ts";
import { count } from "../../base/text.ts";
import { home, workspacePath } from "../../config/paths.ts";
import { checkDiskSpace } from "../../driver/disk.ts";
import type { Options } from "../../driver/options.ts";
import { gitVersion } from "../../git/git.ts";
import { type GitIdentity, gitIdentity } from "../../git/identity.ts";
import { Remote } from "../../git/remote.ts";
import { Workspace } from "../../git/workspace.ts";
import type { Repo } from "../../github/client.ts";
import { parseIssueRef, sameName } from "../../github/issue-ref.ts";
import { type Issue, readIssue, readTrustedComments } from "../../github/issues.ts";
import { ADAPTERS } from "../../harness/adapters.ts";
import { issueAsText } from "../../run/prompts.ts";
import type { Footing } from "../../run/run.ts";
import { type BranchPlan, checkKeptWorkspace, planBranch } from "./branch.ts";
import type { RunRequest } from "./request.ts";
import { checkCanPush, checkEffort, findHarness } from "./requirements.ts";

/** Past this, no model's context holds the issue. */
const LONGEST_ISSUE = 2_000_000;

export interface Plan extends BranchPlan {
  issue: Issue;
  issueText: string;
  identity: GitIdentity;
  executable: string;
}

/** Finds what would stop the Run, before anything is created. */
export async function preflight(footing: Footing, request: RunRequest, options: Options): Promise<Plan> {
  const { driver, client, repository } = footing;
  const repo = { client, name: repository.full_name };
  const adapter = ADAPTERS[options.harness];

  const issue = await driver.outlast(() => readOpenIssue(repo, request.issue));
  checkCanPush(repository);
  await gitVersion(driver);
  const identity = await gitIdentity(driver);
  const executable = findHarness(adapter);
  await checkEffort(adapter, options, driver.env);
  checkDiskSpace(home());

  const remote = new Remote(driver, repository.clone_url, driver.token);
  const [branchPlan, { comments, leftOut }] = await Promise.all([
    driver.outlast(() => planBranch(repo, remote, request, repository.default_branch)),
    driver.outlast(() => readTrustedComments(repo, issue.number)),
  ]);
  await checkKeptWorkspace(
    new Workspace(driver, workspacePath(repo.name, branchPlan.branch), branchPlan.branch),
    branchPlan,
  );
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
  return { ...branchPlan, issue, issueText, identity, executable };
}

async function readOpenIssue(repo: Repo, number: number): Promise<Issue> {
  const issue = await readIssue(repo, number);
  const label = `${repo.name}#${number}`;
  if (issue.pull_request) throw new Failure(`${label} is a pull request, not an issue. Give the URL of an issue.`);
  if (issue.number !== number || !sameName(parseIssueRef(issue.html_url)?.repository ?? repo.name, repo.name)) {
    throw new Failure(`${label} has been moved. Run it at its new address: ${issue.html_url}`);
  }
  if (issue.state !== "open") throw new Failure(`${label} is closed. Reopen it if there is work to do.`);
  return issue;
}
