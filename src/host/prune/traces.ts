// The small things that each Run leaves, here and on GitHub, once its issue has no Command left.

import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { batchesOf } from "../../base/batches.ts";
import { Failure } from "../../base/errors.ts";
import { namesIn, removeTree } from "../../base/files.ts";
import { MINUTE } from "../../base/time.ts";
import { readClaims, swapClaims } from "../../claim/refs.ts";
import { reach } from "../../command/connect.ts";
import { openCommandsOf, ownIssue } from "../../command/ownership.ts";
import { readHomeId } from "../../config/home-id.ts";
import { cachePath, issueOfBranch, lockPath, mailboxPath, workspacesPath } from "../../config/paths.ts";
import type { Settings } from "../../config/settings.ts";
import { childEnvironment } from "../../driver/environment.ts";
import { removeIssueRefs } from "../../git/cache.ts";
import { serverOf } from "../../github/account.ts";
import { readPulses } from "../../github/pulse.ts";
import { latestLedgerNames, peekAtLedger, removeLedger } from "../../ledger/ledger.ts";
import { removeIfFree } from "../../proc/lock.ts";
import type { RepoLogs } from "../../record/layout.ts";
import { removeOldSpending } from "../../session/budget.ts";

const GITHUB_DEADLINE = MINUTE;
const CLAIMS_AT_ONCE = 500;

export async function removeTraces(
  repoLogs: RepoLogs,
  withCommands: Set<number>,
  settings: Settings,
  keep: (reason: string) => void,
): Promise<void> {
  const { repository } = repoLogs;
  const withWork = new Set(
    namesIn(join(workspacesPath(), repository)).map((name) => Number(/^issue-(\d+)/.exec(name)?.[1])),
  );
  const isInUse = (issue: number): boolean =>
    withCommands.has(issue) || withWork.has(issue) || openCommandsOf(repoLogs, issue).length > 0;
  // prune works without GitHub. What only that can tell is then left for the next.
  await removeWhatIsOver(repository, isInUse, settings).catch((error) => {
    if (!(error instanceof Failure)) throw error;
    const idle = [...latestLedgerNames(repository).keys()].filter((issue) => !isInUse(issue));
    if (idle.length > 0) keep(`GitHub could not say which of these issues are closed (${error.message})`);
  });

  const withLedgers = latestLedgerNames(repository);
  const context = { env: childEnvironment(crypto.randomUUID()), signal: new AbortController().signal };
  if (existsSync(join(cachePath(repository), "HEAD"))) {
    await removeIssueRefs(context, repository, (issue) => isInUse(issue) || withLedgers.has(issue));
  }
  for (const name of namesIn(dirname(mailboxPath(repository, 0)))) {
    const issue = issueOfBranch(name) ?? 0;
    if (!isInUse(issue) && !withLedgers.has(issue)) removeTree(mailboxPath(repository, issue));
  }
}

/** Any lock of an issue is made again when it is needed. */
export function removeHomesTraces(): void {
  const locks = dirname(lockPath("any"));
  for (const path of existsSync(locks) ? new Bun.Glob("**/*issue-*.lock").scanSync(locks) : [])
    removeIfFree(join(locks, path));
  removeOldSpending();
}

/** The Ledgers and this home's Claims of issues that are closed, and have no open pull request. */
async function removeWhatIsOver(
  repository: string,
  isInUse: (issue: number) => boolean,
  settings: Settings,
): Promise<void> {
  const server = serverOf(settings);
  const { repo, remote } = await reach(settings, server, repository, AbortSignal.timeout(GITHUB_DEADLINE));
  const claims = [...(await readClaims(remote, "all"))].filter(
    ([, { claim }]) => claim.home === readHomeId() && claim.state !== "live",
  );
  const ledgers = new Map(
    [...latestLedgerNames(repository)].map(([issue, name]) => [issue, peekAtLedger(repository, name)]),
  );
  const known = [...ledgers].flatMap(([issue, ledger]) =>
    ledger?.asked?.github_host === server.github_host ? issue : [],
  );
  const issues = [...new Set([...claims.map(([issue]) => issue), ...known])].filter((issue) => !isInUse(issue));
  const pulses = await readPulses(
    repo,
    issues.map((issue) => ({ issue, pull: ledgers.get(issue)?.pull?.number })),
    "states only",
  );

  // What was closed unmerged can be reopened, and its Holds must then still stand.
  const holdsOn = (issue: number): boolean => Boolean(ledgers.get(issue)?.holds.length) && !pulses.get(issue)?.isMerged;
  const over = issues.filter((issue) => pulses.get(issue)?.isAllClosed && !holdsOn(issue));
  for (const issue of over) {
    using owned = ownIssue(repository, issue);
    const ledger = ledgers.get(issue);
    if (owned && ledger && known.includes(issue) && !isInUse(issue)) removeLedger(ledger);
  }
  const swaps = claims
    .filter(([issue]) => over.includes(issue))
    .map(([issue, { id }]) => ({ issue, from: id, to: null }));
  for (const batch of batchesOf(swaps, CLAIMS_AT_ONCE)) await swapClaims(remote, batch);
}
