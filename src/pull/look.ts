// Reads, and does nothing else. It never waits either: a Transient error throws the whole look away.

import { SECOND } from "../base/time.ts";
import { commentedOutTests } from "../git/test-files.ts";
import { latestAttempts } from "../github/attempts.ts";
import { type Checks, readChecks } from "../github/checks.ts";
import { readIssueAgain } from "../github/issues.ts";
import { readStanding } from "../github/merge.ts";
import { type Pull, readPull } from "../github/pulls.ts";
import { readOpinions } from "../github/reviews.ts";
import { type Rules, readRules } from "../github/rules.ts";
import { unlessRefused } from "../github/transport.ts";
import { skipsCi } from "../github/triggers.ts";
import { receivedOf } from "../ledger/ledger.ts";
import { closedIssues, closesIssue } from "./body.ts";
import { fetchBase } from "./branches.ts";
import type { Delivery } from "./delivery.ts";
import type { Feedback, FeedbackReader } from "./feedback/read.ts";
import type { Comparison, Depth, Detail, Snapshot } from "./snapshot.ts";
import { trailersIn } from "./squash.ts";
import { readWorkflows, workflowsNotRun } from "./workflows.ts";

/** One slow reply makes the others old. A GitHub that is slow every time has to be taken as it is. */
const SLOW_LOOK = 2 * SECOND;
const MOST_SLOW_LOOKS = 3;

const OTHER_CI_FILES = [".circleci/config.yml", ".buildkite", "Jenkinsfile", "azure-pipelines.yml"];

type Looking = Pick<Delivery, "repo" | "issueNumber" | "cache" | "ledger"> & { feedbackReader: FeedbackReader };

/** Commits don't change, and a Run looks closely at the same ones several times. */
const lastComparisons = new WeakMap<Looking["cache"], { key: string; comparison: Comparison }>();

export interface Look {
  pull: number;
  depth: Depth;
  /** Spares a glance the rules, which cost quota whenever the Base branch has moved. */
  rules?: Rules;
  /** Spares a fetch, where no time has passed since the last. */
  comparison?: Comparison;
  /** Spares a glance four lists. */
  feedback?: Feedback;
}

export async function look(looking: Looking, request: Look): Promise<Snapshot> {
  // git is the slow part, so it comes first, and what people can change at a click comes last.
  const comparison = request.depth === "glance" ? undefined : (request.comparison ?? (await compare(looking)));
  for (let looks = 1; ; looks++) {
    const began = performance.now();
    const snapshot = await askGitHub(looking, { ...request, comparison });
    const isFresh = performance.now() - began < SLOW_LOOK;
    if (isFresh || request.depth !== "final" || looks === MOST_SLOW_LOOKS) return snapshot;
  }
}

async function askGitHub(looking: Looking, request: Look): Promise<Snapshot> {
  const { pull: number, depth, rules: known, comparison } = request;
  const { repo, issueNumber, cache, ledger } = looking;
  const standing = depth === "final" ? await unlessRefused(readStanding(repo, number)) : undefined;
  const [issue, rules, opinions] = await Promise.all([
    readIssueAgain(repo, issueNumber),
    known ?? readRules(repo, ledger.base),
    comparison || ledger.enqueued ? unlessRefused(readOpinions(repo, number)) : undefined,
  ]);
  const feedback =
    request.feedback ?? (await unlessRefused(looking.feedbackReader.read(number, issue, depth === "final")));
  // After the issue, so that one which the merge closed is never seen without the merge.
  const pull = await readPull(repo, number);
  const checks = await readChecks(repo, pull.head.sha, pull.mergeable ? pull.merge_commit_sha : null);
  const detail = comparison && (await readDetail(looking, comparison, pull, checks));
  // The API lags a push by seconds. git doesn't.
  const tip = pull.state === "open" && pull.head.sha !== ledger.head ? await cache.fetch(ledger.branch) : undefined;
  return { depth, issue, pull, tip, checks, rules, opinions, feedback, detail, standing };
}

async function compare(looking: Looking): Promise<Comparison> {
  const { cache, ledger } = looking;
  const head = ledger.head ?? "";
  const baseTip = await fetchBase(looking);
  // The cache may have been deleted, and a Run that only watches has had no other need of the branch.
  if (!(await cache.hasCommit(head))) await cache.fetch(ledger.branch);
  const key = [head, baseTip, ledger.base, ...receivedOf(ledger, ledger.base)].join(" ");
  const last = lastComparisons.get(cache);
  const comparison = last?.key === key ? last.comparison : await compareCommits(looking, head, baseTip);
  lastComparisons.set(cache, { key, comparison });
  return comparison;
}

async function compareCommits(looking: Looking, head: string, baseTip: string): Promise<Comparison> {
  const { repo, issueNumber, cache, ledger } = looking;
  const fork = await cache.mergeBase(head, baseTip);
  const [commits, changes, offBase] = await Promise.all([
    cache.history.commitsOnlyIn([head], [baseTip]),
    cache.history.changesBetween(fork, head),
    cache.history.commitsOnlyIn(receivedOf(ledger, ledger.base), [baseTip]),
  ]);
  const purged = [...new Set(commits).intersection(new Set(offBase))];
  const [workflows, hasOtherCi, messages, commentedOut] = await Promise.all([
    readWorkflows(looking, { head, baseTip, changes }),
    cache.hasAny(baseTip, OTHER_CI_FILES),
    cache.contents.messagesOf([head, ...commits]),
    commentedOutTests(cache.contents, changes),
  ]);
  return {
    baseTip,
    fork,
    commits,
    changes,
    commentedOutTests: commentedOut,
    purged,
    skipsCi: skipsCi(messages.get(head) ?? ""),
    closingCommits: commits.filter((commit) =>
      closedIssues(messages.get(commit) ?? "", repo.name).includes(`#${issueNumber}`),
    ),
    trailers: trailersIn([...messages.values()]),
    hasOtherCi,
    ...workflows,
  };
}

async function readDetail(looking: Looking, comparison: Comparison, pull: Pull, checks: Checks): Promise<Detail> {
  const { repo, issueNumber } = looking;
  const { fork, baseTip, due } = comparison;
  const [onFork, onNewerTip, notRun] = await Promise.all([
    readChecks(repo, fork),
    baseTip === fork ? undefined : readChecks(repo, baseTip),
    workflowsNotRun(looking, due, checks.workflowRuns),
  ]);
  const onBaseTip = onNewerTip ?? onFork;
  return {
    ...comparison,
    checksOnFork: latestAttempts(onFork),
    checksOnBaseTip: latestAttempts(onBaseTip),
    baseIsUnreadable: onFork.unreadable.length + onBaseTip.unreadable.length > 0,
    notRun,
    bodyClosesIssue: closesIssue(pull.body, repo.name, issueNumber),
  };
}
