import { existsSync } from "node:fs";
import { Failure, Unavailable } from "../../base/errors.ts";
import type { FoundClaim } from "../../claim/schema.ts";
import { knowsOf } from "../../claim/work.ts";
import { cachePath, home } from "../../config/paths.ts";
import { checkDiskSpace } from "../../driver/disk.ts";
import type { Options } from "../../driver/options.ts";
import { workspaceOf } from "../../driver/workspaces.ts";
import { gitVersion } from "../../git/git.ts";
import { trySigning } from "../../git/signing.ts";
import { type GitIdentity, noIdentity, type UserGitSettings } from "../../git/user-settings.ts";
import type { Workspace } from "../../git/workspace.ts";
import type { Repo } from "../../github/client.ts";
import { digestOf, type Issue, isAt, readIssue } from "../../github/issues.ts";
import { isMerged } from "../../github/pulls.ts";
import { checkNoRival } from "../../github/rivals.ts";
import { readRules } from "../../github/rules.ts";
import { ADAPTERS } from "../../harness/adapters.ts";
import { peekAtLedger } from "../../ledger/ledger.ts";
import type { Ledger } from "../../ledger/schema.ts";
import { readAnswers } from "../../pull/question.ts";
import type { RepoLogs } from "../../record/layout.ts";
import { type IssueText, readIssueText } from "../../run/issue-text.ts";
import type { Connection } from "../../run/run.ts";
import { checkCapsCanWork } from "../../session/budget.ts";
import {
  checkCanOpenPulls,
  checkCanPush,
  checkCanReadCi,
  checkIsNotArchived,
  checkMergeMethod,
  remoteOf,
  repoOf,
} from "./access.ts";
import { awaitedBlockers, checkHasNoSubIssues, keepsOrder } from "./blocked.ts";
import { checkKeptWorkspace, chooseBranch, ledgerToBeginWith } from "./branch.ts";
import { claimFor, judgeClaim } from "./claiming.ts";
import type { Blocker } from "./order.ts";
import { checkPushRules, checkSignedForBase } from "./pushing.ts";
import type { RunRequest } from "./request.ts";
import { checkEffort, findHarness } from "./requirements.ts";
import { checkNoStrangersEdit } from "./vouched.ts";

export interface Plan {
  issue: Issue;
  issueText: IssueText;
  ledger: Ledger;
  workspace: Workspace;
  isMerged: boolean;
  /** Whether a writer has commented since the Ledger's question. */
  hasAnswer: boolean;
  identity: GitIdentity;
  executable: string;
  /** As GitHub had it. */
  claim: FoundClaim | undefined;
  /** True if that is another home's, and has yet to expire. */
  awaitsClaim: boolean;
  /** True if another home has pushed work since, which what this one kept must not be mixed into. */
  outdatesWorkspace: boolean;
  blockers: Blocker[];
}

/** Finds what would stop the Run, before anything is created or paid for. */
export async function preflight(
  connection: Connection,
  repoLogs: RepoLogs,
  request: RunRequest,
  options: Options,
): Promise<Plan> {
  const { driver, settings, repository } = connection;
  const repo = repoOf(connection);
  const defaultBranch = repository.default_branch;

  const held = claimFor(connection, request.issue, options);
  // What keeps a Claim from being read is told better further on, and the swap is safe without it.
  const finding = held.find().catch((error) => (error instanceof Unavailable ? Promise.reject(error) : undefined));
  const [issue, claim] = await inOrder([readRunnableIssue(repo, request.issue), finding]);
  const isOwn = claim !== undefined && held.isOwn(claim);
  const awaitsClaim = judgeClaim(claim, { isOwn, label: `${repo.name}#${issue.number}` }, request) === "awaited";
  const work = claim?.claim.work ?? undefined;
  const isOthersWork = work !== undefined && !knowsOf(peekAtLedger(repo.name, work.branch), work);
  // A crash may have come between taking the Claim and noting what came with it.
  const inherited = !isOwn || (isOthersWork && claim.claim.state !== "ended") ? work : undefined;
  const choice = await chooseBranch(repo, { repoLogs, issue, defaultBranch, prefix: options.branch_prefix, inherited });
  const merged = choice.pull !== undefined && isMerged(choice.pull);
  if (issue.state !== "open" && !merged) {
    throw new Failure(`${repo.name}#${issue.number} is closed. Reopen it if there is work to do.`);
  }
  const isNewlyLabelled = (request.label?.event ?? 0) > (claim?.claim.label_event ?? 0);
  if (request.beganFor === "label" && work && choice.branch !== work.branch && !isNewlyLabelled) {
    throw new Failure(
      `Someone has closed the pull request from ${work.branch}. To start afresh, take the label off and set it again.`,
    );
  }
  if (merged && request.beganFor === "message") {
    throw new Failure(
      `${choice.pull?.html_url} has been merged, so there is no work to steer. Open a new issue for more.`,
    );
  }
  checkIsNotArchived(connection);
  await gitVersion(driver);
  const executable = findHarness(ADAPTERS[options.harness]);
  await checkEffort(ADAPTERS[options.harness], options, driver.env);
  checkCapsCanWork(options);
  checkDiskSpace(home());

  const place = { host: options.github_host, repository: repo.name, cloneUrl: repository.clone_url };
  const workspace = await workspaceOf(driver, { place, branch: choice.branch, settings, options, executable });
  const { launcher, user } = workspace.git.context;
  const [, { ledger, baseTip }, issueText, identity] = await inOrder([
    // Where Runs have worked before, the push of the Claim is test enough.
    !existsSync(cachePath(repo.name)) && checkCanPush(connection),
    ledgerToBeginWith(remoteOf(connection), choice, { repoLogs, request, defaultBranch, inherited }),
    readIssueText(repo, issue, driver.log),
    identityOf(connection, user, options),
    launcher.try(),
  ]);
  await checkKeptWorkspace(workspace, ledger);
  const hasAnswer = (await readAnswers({ repo, ledger, options, issueNumber: issue.number })).length > 0;
  const plan = {
    issue,
    issueText,
    ledger,
    workspace,
    isMerged: merged,
    hasAnswer,
    identity,
    executable,
    claim,
    awaitsClaim,
    outdatesWorkspace: isOthersWork && inherited?.branch === choice.branch,
    blockers: [],
  };
  if (!baseTip) return plan;
  const [blockers] = await inOrder([
    checkIsDue(connection, plan, options),
    checkCanDeliver(connection, plan, baseTip, options),
  ]);
  return { ...plan, blockers };
}

/** Gives the blockers to wait for. */
async function checkIsDue(connection: Connection, { issue, ledger }: Plan, options: Options): Promise<Blocker[]> {
  const { began_for, label, review } = options;
  const repo = repoOf(connection);
  const vouched = ledger.asked?.vouched ?? ledger.issue;
  const isVouchedFor = [vouched?.digest, ledger.issue?.digest].includes(digestOf(issue));
  if (began_for === "label" && label) {
    await checkNoStrangersEdit(repo, issue, label.at, review.bots);
  } else if (began_for !== "a person" && vouched && !isVouchedFor) {
    await checkNoStrangersEdit(repo, issue, vouched.updated_at, review.bots, true);
  }
  if (!keepsOrder(options, ledger)) return [];
  await checkHasNoSubIssues(connection, issue);
  return awaitedBlockers(connection, issue, ledger.base, options);
}

/** An App needs none of the user's. */
export async function identityOf(
  { account }: Connection,
  user: UserGitSettings,
  options: Options,
): Promise<GitIdentity> {
  const identity = user.identity ?? (await account.app?.identity(account.client, options.github_host));
  if (identity) return identity;
  throw noIdentity();
}

async function checkCanDeliver(connection: Connection, plan: Plan, baseTip: string, options: Options): Promise<void> {
  const { force } = options;
  const { issue, ledger, identity, workspace } = plan;
  const { user } = workspace.git.context;
  const repo = repoOf(connection);
  const pusher = { branch: ledger.branch, isNew: !ledger.on_github, identity, signsCommits: user.signsCommits };
  const rules = await readRules(repo, ledger.base);
  if (options.merge && !ledger.pull) checkMergeMethod(connection, rules, options);
  await inOrder([
    !ledger.pull && !force && checkNoRival(repo, issue.number, ledger.branch),
    !ledger.pull && checkCanOpenPulls(connection),
    checkCanReadCi(connection, baseTip, rules),
    checkPushRules(repo, pusher),
    !ledger.pull && !force && checkSignedForBase(repo, ledger.base, rules, pusher),
    user.signsCommits &&
      trySigning({ context: connection.driver, workspace: workspace.git.context, identity, signOff: false }),
  ]);
}

/** All at once, but of several faults it is always the same one that is told, and none is left running. */
async function inOrder<Checks extends unknown[] | []>(
  checks: Checks,
): Promise<{ [At in keyof Checks]: Awaited<Checks[At]> }> {
  await Promise.allSettled(checks);
  for (const check of checks) await check;
  return Promise.all(checks);
}

async function readRunnableIssue(repo: Repo, number: number): Promise<Issue> {
  const issue = await readIssue(repo, number);
  const label = `${repo.name}#${number}`;
  if (issue.pull_request)
    throw new Failure(`${label} is a pull request, not an issue. Give its URL, or that of its issue.`);
  if (!isAt(issue, repo.name, number)) {
    throw new Failure(`${label} has been moved. Run it at its new address: ${issue.html_url}`);
  }
  return issue;
}
