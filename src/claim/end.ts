// Ending a Claim. That is noted first, so that Pickup can try again if GitHub is out of reach.

import { Failure } from "../base/errors.ts";
import type { Remote } from "../git/remote.ts";
import type { Repo } from "../github/client.ts";
import { readIssueAgain } from "../github/issues.ts";
import { hasLabel, sinceLabelled } from "../github/labels.ts";
import { parentsOf } from "../github/relations.ts";
import { unlessRefused } from "../github/transport.ts";
import type { Ending } from "../ledger/schema.ts";
import type { Entries } from "./entries.ts";
import { pushEntries, upToDate } from "./push.ts";

export interface ClaimPlace {
  repo: Repo;
  remote: Remote;
  entries: Entries;
  /** `pickup.label` */
  label: string;
}

/** Needs no network. The caller holds the entry's lock. False if there is nothing left to end. */
export async function noteEnding(
  entries: Entries,
  issue: number,
  { outcome, is_host_trouble, is_unlabelled }: Ending,
  isTending: boolean,
): Promise<boolean> {
  const entry = entries.read(issue);
  if (!entry || entry.is_lost) {
    entries.remove(issue);
    return false;
  }
  const { claim } = upToDate(entry);
  // A host that can't go on hands back what it had taken, but not what it had delivered.
  const state = is_host_trouble && !isTending ? "released" : "ended";
  await entries.write({
    ...entry,
    awaits_label: is_unlabelled === true,
    claim: { ...claim, state, outcome, work: outcome === "merged" ? null : claim.work },
  });
  return true;
}

/** The caller holds the entry's lock, and owns the issue. Gives the last label event that the Claim covers, unless it was lost. */
export async function pushEnding(place: ClaimPlace, issue: number, when?: "late"): Promise<number | undefined> {
  const { remote, entries } = place;
  const entry = entries.read(issue);
  if (!entry) return undefined;
  // Late, a label that is newer than the Run's own may well have been set after its end.
  const keepsItsOwn = entry.awaits_label || (when && entry.claim.label_event > 0);
  const label_event = Math.max(entry.claim.label_event, keepsItsOwn ? 0 : await lastLabelEvent(place, issue));
  const pushed = (await pushEntries(remote, entries, [{ ...entry, claim: { ...entry.claim, label_event } }])).get(
    issue,
  );
  if (pushed?.is === "refused") throw new Failure(pushed.complaint);
  entries.remove(issue);
  return pushed?.is === "landed" ? label_event : undefined;
}

/** A label that was set, on it or on a parent, before the Run ended has had its Run. */
async function lastLabelEvent({ repo, label }: ClaimPlace, number: number): Promise<number> {
  const issue = await readIssueAgain(repo, number);
  if (typeof issue !== "object") return 0;
  const labelled = [issue, ...(await parentsOf(repo, issue))].filter((one) => hasLabel(one, label));
  const events = await Promise.all(labelled.map((one) => unlessRefused(sinceLabelled(repo, one.number, label))));
  return Math.max(0, ...events.map((one) => one?.labelled.id ?? 0));
}
