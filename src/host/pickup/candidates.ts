// The labelled issues that no Run here, and no other home's Claim, keeps from this home.

import { oneLine } from "../../base/text.ts";
import { MINUTE } from "../../base/time.ts";
import { readClaims } from "../../claim/refs.ts";
import type { FoundClaim } from "../../claim/schema.ts";
import { requestLike } from "../../command/start/request.ts";
import type { Settings } from "../../config/settings.ts";
import { peekAtLedger } from "../../ledger/ledger.ts";
import type { Ledger } from "../../ledger/schema.ts";
import { findLabelled, type KnownLabels, type Labelled } from "./labelled.ts";
import type { Place, Start, Starter } from "./starter.ts";

export interface Candidate extends Labelled {
  place: Place;
  claim: FoundClaim | undefined;
  request: Start["request"];
}

export async function findCandidates(place: Place, known: KnownLabels, starter: Starter): Promise<Candidate[]> {
  const leave = (issue: number, reason: string): void => starter.leave(place, issue, reason);
  const undecided: (Labelled & { ledger: Ledger | undefined })[] = [];
  for (const labelled of await findLabelled(place.repo, place.label, known, leave)) {
    const { number } = labelled.issue;
    const [open, name] = [starter.openCommandOf(place, number), place.ledgers.get(number)];
    const ledger = name === undefined ? undefined : peekAtLedger(place.repo.name, name);
    const ending = ledger?.ended?.ending;
    if (open !== undefined) starter.leave(place, number, "it is being run here", open || null);
    else if (ending && !ending.is_host_trouble && ledger.label_event >= labelled.label.event)
      leave(number, hadItsRun(ending));
    else undecided.push({ ...labelled, ledger });
  }

  const claims = await readClaims(
    place.remote,
    undecided.map(({ issue }) => issue.number),
  );
  const candidates: Candidate[] = [];
  for (const { ledger, ...labelled } of undecided) {
    const claim = claims.get(labelled.issue.number);
    const reason = claim && (await whyClaimStands(claim, labelled, place, starter.listeners.settings));
    if (reason) leave(labelled.issue.number, reason);
    else candidates.push({ ...labelled, place, claim, request: requestFor(place, labelled, claim, ledger) });
  }
  return candidates;
}

/** The settings decide, but the work gets no less care than was last asked for, here or on another host. */
function requestFor(
  place: Place,
  { issue, label }: Labelled,
  found: FoundClaim | undefined,
  ledger: Ledger | undefined,
): Start["request"] {
  const subject = { repository: place.repo.name, issue: issue.number };
  const flags = ledger?.asked ? requestLike(ledger.asked, { ...subject, hasPull: ledger.pull !== null }) : undefined;
  const { asked, work } = found?.claim ?? {};
  return {
    ...flags,
    ...subject,
    merge: flags?.merge === false ? false : undefined,
    securityReview: flags?.securityReview || undefined,
    sandbox: flags?.sandbox || undefined,
    base: work ? undefined : (flags?.base ?? asked?.base ?? undefined),
    earlier: asked ?? undefined,
    expiredClaim: found?.id,
    label,
    beganFor: "label",
  };
}

async function whyClaimStands(
  found: FoundClaim,
  { issue, label }: Labelled,
  place: Place,
  settings: Settings,
): Promise<string | undefined> {
  const { state, label_event, outcome, work, lease_minutes } = found.claim;
  if (state === "ended" && label_event >= label.event) return hadItsRun({ outcome });
  if (state === "released" || place.entries.isOwn(issue.number, found) || (state === "ended" && !work))
    return undefined;
  const lease = Math.max(lease_minutes, settings.pickup.lease_minutes) * MINUTE;
  const unchanged = place.memory.unchangedFor(issue.number, `${found.id} ${label.event}`);
  // While pushes fail, the holder can't renew. This trial push then throws, which starts the count again.
  if (unchanged >= lease / 2 && unchanged < 2 * lease) await place.remote.refusalOfPush();
  if (unchanged >= lease) return undefined;
  return state === "live"
    ? "another host holds its Claim"
    : "another host has its conversation, and gets the time of a lease to try it again";
}

function hadItsRun({ outcome }: { outcome: string | null }): string {
  return `it has had its Run (${oneLine(outcome ?? "ended")}). For another, take the label off and set it again`;
}
