// What preflight would find in one repository, with no issue, and what would hold its merges.

import { Failure } from "../base/errors.ts";
import { count, isNamedBy, someOf } from "../base/text.ts";
import { swapClaims } from "../claim/refs.ts";
import { blankClaim, type Claim } from "../claim/schema.ts";
import { connect } from "../command/connect.ts";
import {
  checkCanOpenPulls,
  checkCanPush,
  checkCanReadCi,
  checkMergeMethod,
  remoteOf,
  repoOf,
} from "../command/start/access.ts";
import { identityOf } from "../command/start/preflight.ts";
import { checkNoClash, checkPushRules, checkSignedForBase, clashingNames } from "../command/start/pushing.ts";
import { optionsFor } from "../command/start/request.ts";
import { findHarness } from "../command/start/requirements.ts";
import type { Settings } from "../config/settings.ts";
import { Driver } from "../driver/driver.ts";
import type { Options } from "../driver/options.ts";
import { trySigning } from "../git/signing.ts";
import { readUserGitSettings } from "../git/user-settings.ts";
import { serverOf } from "../github/account.ts";
import { latestAttempts } from "../github/attempts.ts";
import { mayReadIssues } from "../github/issues.ts";
import { type Rules, readRules } from "../github/rules.ts";
import { ADAPTERS } from "../harness/adapters.ts";
import { SIGN_OFF_CHECK } from "../pull/decide-red.ts";
import type { Connection } from "../run/run.ts";
import { check, type Finding, ok, type Result, warning } from "./findings.ts";

const UNUSED_NUMBER = 999_999;

const OTHER_RULES = new Map([
  ["require_code_owner_review", "a code owner's approval"],
  ["required_review_thread_resolution", "every review thread resolved"],
  ["required_deployments", "a deployment"],
  ["code_scanning", "code scanning's results"],
  ["update", "someone who may bypass the rules"],
]);

export async function examineRepository(name: string, settings: Settings): Promise<Finding[]> {
  using driver = new Driver(false);
  const connecting = connect(driver, settings, serverOf(settings), name);
  const access = await check("access", async () => ok((await connecting).repository.full_name));
  if (access.status === "failed") return [access];

  const connection = await connecting;
  const { full_name, default_branch } = connection.repository;
  const options = optionsFor({ repository: name }, settings, full_name);
  const rules = readRules(repoOf(connection), default_branch);
  const findings = await Promise.all([
    check("harness", () => ok(findHarness(ADAPTERS[options.harness]))),
    check("push", () => checkPush(connection)),
    check("claims", () => checkClaims(connection)),
    check("branches", async () => checkBranches(connection, options, await rules)),
    check("CI", async () => checkCi(connection, options, await rules)),
    check("merges", async () => checkMerges(connection, options, await rules)),
  ]);
  return [access, ...findings].map((finding) => ({ ...finding, message: driver.log.redact(finding.message) }));
}

async function checkPush(connection: Connection): Promise<Result> {
  await checkCanPush(connection);
  await checkCanOpenPulls(connection);
  if (!(await mayReadIssues(repoOf(connection))))
    throw new Failure("the token can't read issues. Give it write access to Issues.");
  const { permissions } = await connection.account.credential.token();
  const lacking = ["issues", "actions", "workflows"].filter((name) => permissions && permissions[name] !== "write");
  if (lacking.length === 0) return ok("the token can push, and open pull requests");
  return warning(`the App can push and open pull requests, but can't write ${someOf(lacking)}. Grant that too.`);
}

/** Creates, replaces and deletes a Claim on a number that no issue has. */
async function checkClaims(connection: Connection): Promise<Result> {
  const { settings, repository } = connection;
  const issue = UNUSED_NUMBER * 1000 + Math.floor(Math.random() * 1000);
  const probe: Claim = { ...blankClaim("doctor", 0), state: "released" };
  let from: string | null = null;
  for (const to of [probe, probe, null]) {
    const { ids, complaint } = await swapClaims(remoteOf(connection), [{ issue, from, to }]);
    from = ids.get(issue) ?? null;
    if (from !== null) continue;
    const message =
      `it takes no push to refs/thirdshift/claims/ (${complaint}). Without a Claim two hosts may run one issue, ` +
      "so Pickup takes none here. Have its push rules or hooks allow those refs.";
    return {
      status: settings.pickup.repositories.includes(repository.full_name.toLowerCase()) ? "failed" : "warning",
      message,
    };
  }
  return ok("hosts can share out its issues");
}

async function checkBranches(connection: Connection, options: Options, rules: Rules): Promise<Result> {
  const { driver, repository } = connection;
  const repo = repoOf(connection);
  const branch = `${options.branch_prefix}issue-${UNUSED_NUMBER}`;
  const user = await readUserGitSettings(driver, {
    host: options.github_host,
    repository: repo.name,
    cloneUrl: repository.clone_url,
  });
  const identity = await identityOf(connection, user, options);
  const pusher = { branch, isNew: true, identity, signsCommits: user.signsCommits };
  checkNoClash(branch, [...(await remoteOf(connection).branches(clashingNames(branch))).keys()]);
  await checkPushRules(repo, pusher);
  await checkSignedForBase(repo, repository.default_branch, rules, pusher);
  const workspace = { user, deadlineMs: () => Infinity };
  if (user.signsCommits) await trySigning({ context: driver, workspace, identity, signOff: false });
  return ok(
    `${options.branch_prefix}issue-<n>, by ${identity.name} <${identity.email}>${user.signsCommits ? ", signed" : ""}`,
  );
}

async function checkCi(connection: Connection, { sign_off, ci }: Options, rules: Rules): Promise<Result> {
  const base = connection.repository.default_branch;
  const tip = (await remoteOf(connection).branches([base])).get(base);
  if (!tip) throw new Failure(`there is no branch ${base} yet. Push a first commit.`);
  const checks = await checkCanReadCi(connection, tip, rules);
  const latest = latestAttempts(checks).filter(({ name }) => !isNamedBy(ci.ignore, name));
  const names = [...new Set([...rules.requiredChecks, ...latest].map(({ name }) => name))];
  const red = latest.filter(({ state }) => state === "failed").map(({ name }) => name);

  if (!sign_off && names.some((name) => SIGN_OFF_CHECK.test(name))) {
    return warning("a check wants every commit signed off. Set sign_off = true for the repository.");
  }
  if (red.length > 0)
    return warning(`${someOf(red)} is red on ${base}. Mend it or, if it is optional, add it to ci.ignore.`);
  const unseen = checks.lacksOtherApps
    ? ". Other apps' check runs can't be read with this token, so those can't be repaired"
    : "";
  return ok((names.length > 0 ? someOf(names) : `no check has run on the tip of ${base}`) + unseen);
}

function checkMerges(connection: Connection, options: Options, rules: Rules): Result {
  const method = checkMergeMethod(connection, rules, options);
  const needs = [
    ...(rules.requiredApprovals > 0 ? [count(rules.requiredApprovals, "approval")] : []),
    ...rules.others.flatMap((type) => OTHER_RULES.get(type) ?? []),
  ];
  const own = [
    options.hold_labels.length > 0 && `the labels ${someOf(options.hold_labels)}`,
    options.protected_paths.length > 0 && `changes to ${someOf(options.protected_paths)}`,
    rules.hasClassic && "any review that its classic protection requires",
  ].filter(Boolean);
  const alsoHeld = own.length > 0 ? ` Held by: ${own.join("; ")}.` : "";
  if (needs.length > 0) return warning(`each one waits for ${needs.join(" and ")}.${alsoHeld}`);
  return ok(`by ${method}, with no person needed.${alsoHeld}`);
}
