// Getting what the entries say onto GitHub. The push's result decides, and a read only explains.

import { lockPath } from "../config/paths.ts";
import type { Remote } from "../git/remote.ts";
import { peekAtLedger } from "../ledger/ledger.ts";
import type { Ledger } from "../ledger/schema.ts";
import { probe } from "../proc/liveness.ts";
import { tryLock } from "../proc/lock.ts";
import { thisMoment } from "../proc/uptime.ts";
import type { Entries, Entry } from "./entries.ts";
import { readClaims, type SwapRefusal, swapClaims } from "./refs.ts";
import type { FoundClaim } from "./schema.ts";
import { showsArrival, workOf } from "./work.ts";

/** A second try is for a push of our own that a crash or an outage kept from being noted. */
const MOST_TRIES = 3;

export type Pushed = { is: "landed" } | { is: "lost" } | ({ is: "refused" } & SwapRefusal);

/** The caller holds each entry's lock. All go in one push, since GitHub advises at most six a minute. */
export async function pushEntries(remote: Remote, entries: Entries, wanted: Entry[]): Promise<Map<number, Pushed>> {
  const results = new Map<number, Pushed>();
  for (let [left, tries] = [wanted, 1]; left.length > 0; tries++) {
    const renewed = thisMoment();
    const { ids, ...refusal } = await swapClaims(
      remote,
      left.map(({ issue, id, claim }) => ({ issue, from: id, to: claim })),
    );
    for (const entry of left.filter(({ issue }) => ids.has(issue))) {
      results.set(entry.issue, { is: "landed" });
      await entries.write({ ...entry, id: ids.get(entry.issue) ?? null, renewed });
    }

    const failed = left.filter(({ issue }) => !ids.has(issue));
    const found = await readClaims(
      remote,
      failed.map(({ issue }) => issue),
    );
    left = [];
    for (const entry of failed) {
      const now = await syncWithGitHub(entries, entry, found.get(entry.issue));
      if (now.is_lost) results.set(entry.issue, { is: "lost" });
      else if (now.id === entry.id || tries === MOST_TRIES) results.set(entry.issue, { is: "refused", ...refusal });
      else left.push(now);
    }
  }
  return results;
}

/** Brings an entry in step with what GitHub has. A Claim that someone has deleted is made again. */
export async function syncWithGitHub(entries: Entries, entry: Entry, found: FoundClaim | undefined): Promise<Entry> {
  const isAnothers = found !== undefined && found.id !== entry.id && found.claim.holder !== entry.claim.holder;
  const now = isAnothers ? { ...entry, is_lost: true } : { ...withReceipt(entry, found), id: found?.id ?? null };
  await entries.write(now);
  return now;
}

/** The next push must not wipe out the only sign that an earlier one has landed. */
function withReceipt(entry: Entry, found: FoundClaim | undefined): Entry {
  const work = found?.claim.work;
  const isNeeded = entry.claim.outcome !== "merged" && showsArrival(work, ledgerOf(entry));
  return isNeeded ? { ...entry, claim: { ...entry.claim, work } } : entry;
}

function ledgerOf({ ledger }: Entry): Ledger | undefined {
  return peekAtLedger(ledger.repository, ledger.branch);
}

/** With what its Ledger says by now. */
export function upToDate(entry: Entry): Entry {
  const ledger = ledgerOf(entry);
  return ledger ? { ...entry, claim: { ...entry.claim, work: workOf(ledger, entry.claim.work) } } : entry;
}

/** Renews the Claims of all of a home's live Runs in a repository, unless another process is at it. */
export async function renewAll(remote: Remote, entries: Entries): Promise<void> {
  using locks = new DisposableStack();
  if (!locks.use(tryLock(lockPath(`${entries.repository}/renewal`), 0))) return;
  const free: number[] = [];
  for (const issue of entries.issues()) {
    const lock = locks.use(tryLock(entries.lockPath(issue), 0));
    if (lock) free.push(issue);
  }
  const live = free
    .flatMap((issue) => entries.read(issue) ?? [])
    .filter(({ claim, is_lost, driver }) => claim.state === "live" && !is_lost && isAtWork(driver));
  await pushEntries(remote, entries, live.map(upToDate));
}

/** A driver that a signal has stopped is as good as dead to other hosts. */
function isAtWork(driver: Entry["driver"]): boolean {
  const [liveness] = probe([driver]);
  return liveness?.state === "live" && liveness.reason === null;
}
