// One pass: restore what died, tend, then take. It only works out which issues need a Run, and starts ordinary ones.

import { inBatches } from "../../base/batches.ts";
import { messageOf, Transient } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { MINUTE } from "../../base/time.ts";
import { restoreAll } from "../../command/restore/restore.ts";
import { ledgersPath, lockPath } from "../../config/paths.ts";
import type { Settings } from "../../config/settings.ts";
import { latestLedgerNames } from "../../ledger/ledger.ts";
import { waitForLock } from "../../proc/lock.ts";
import { allShelves, type Unreadable } from "../../record/layout.ts";
import { unreadableError } from "../../record/reader.ts";
import { driverless } from "../../status/own.ts";
import { type Access, removeOldAnswers } from "./access.ts";
import type { KnownLabels } from "./labelled.ts";
import { endLooseClaims, looseClaimsIn } from "./loose-claims.ts";
import { Memory } from "./memory.ts";
import type { PassReport } from "./report.ts";
import { pauseHere } from "./room.ts";
import { Starter } from "./starter.ts";
import { type Candidate, findCandidates, take } from "./take.ts";
import { awaitingIn, tend } from "./tend.ts";

const REPOSITORIES_AT_ONCE = 10;
/** For all that one pass asks of GitHub. The Runs that it has started are not bound by it. */
const PASS_DEADLINE = 30 * MINUTE;

export interface Pass {
  access: Access;
  isDryRun: boolean;
  /** False for the polls between a watch's whole passes. */
  tends: boolean;
  knownLabels: KnownLabels;
  warn(message: string): void;
}

export async function pickUp(pass: Pass): Promise<PassReport> {
  const { access, isDryRun, warn } = pass;
  const { settings } = access;
  const unreadable: Unreadable[] = [];
  const issues = await restoreAll(driverless(settings, unreadable), { settings, named: false, dryRun: isDryRun, warn });
  for (const one of unreadable) warn(unreadableError(one).message);

  const signal = AbortSignal.timeout(PASS_DEADLINE);
  using _lock = isDryRun ? undefined : await waitForLock([lockPath("pickup")], signal);
  const report: PassReport = { version: 1, paused: pauseHere(settings) ?? null, issues, problems: [] };
  const starter = new Starter({ settings, warn }, report, isDryRun);
  const memories = new Map(repositoriesHere(settings).map((name) => [name, new Memory(name)]));
  const noteProblem = (repository: string, error: unknown): [] => {
    report.problems.push({ repository, reason: oneLine(messageOf(error)) });
    return [];
  };

  const candidates = await inBatches([...memories], REPOSITORIES_AT_ONCE, ([name, memory]) =>
    seeTo(name, memory, { pass, starter, signal }).catch((error) => noteProblem(name, error)),
  );
  await take(candidates.flat(), starter, (site, error) => noteProblem(site.repo.name, error));
  if (isDryRun) return report;
  for (const [name, memory] of memories) await memory.save().catch((error) => noteProblem(name, error));
  if (pass.tends) removeOldAnswers();
  return report;
}

/** Tends, and gives the issues that are there for the taking. */
async function seeTo(
  name: string,
  memory: Memory,
  { pass, starter, signal }: { pass: Pass; starter: Starter; signal: AbortSignal },
): Promise<Candidate[]> {
  const { access, isDryRun, tends, knownLabels } = pass;
  const { settings } = access;
  const isAtWork = isDryRun || !starter.report.paused;
  const takes = isAtWork && settings.pickup.repositories.includes(name.toLowerCase());
  const awaiting = isAtWork && tends ? awaitingIn(name, memory, settings) : [];
  const hasLooseClaims = !isDryRun && tends && looseClaimsIn(name, starter.room).length > 0;
  if (!takes && awaiting.length === 0 && !hasLooseClaims) return [];

  const reached = await withOneRetry(() => access.reach(name, signal));
  const site = { ...reached, memory, ledgers: latestLedgerNames(reached.repo.name) };
  if (hasLooseClaims) await endLooseClaims(site, starter.room, settings);
  await tend(site, awaiting, starter);
  return takes ? findCandidates(site, knownLabels, starter) : [];
}

/** A token that was kept, or that a command gave, may have to be renewed first. */
function withOneRetry<T>(attempt: () => Promise<T>): Promise<T> {
  return attempt().catch((error) =>
    error instanceof Transient && !error.retryInMs ? attempt() : Promise.reject(error),
  );
}

/** Those to take from, and those that this home has worked on, spelled as its Ledgers' folders are. */
function repositoriesHere({ pickup }: Settings): string[] {
  const workedOn = allShelves(ledgersPath(), []).map(({ repository }) => repository);
  return [...new Map([...pickup.repositories, ...workedOn].map((name) => [name.toLowerCase(), name])).values()];
}
