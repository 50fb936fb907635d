// Taking labelled issues, oldest label first, as far as this host has room.

import { messageOf, Unavailable } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { MINUTE } from "../../base/time.ts";
import { readClaims } from "../../claim/refs.ts";
import type { FoundClaim } from "../../claim/schema.ts";
import { Order, reasonsFor } from "../../command/start/order.ts";
import { requestLike } from "../../command/start/request.ts";
import { checkNoStrangersEdit } from "../../command/start/vouched.ts";
import { type Settings, settingsFor } from "../../config/settings.ts";
import { Cache } from "../../git/cache.ts";
import { digestOf, readIssueAgain } from "../../github/issues.ts";
import { hasLabel } from "../../github/labels.ts";
import { peekAtLedger } from "../../ledger/ledger.ts";
import { whyIssueIsGone } from "../../pull/fate.ts";
import { findLabelled, type KnownLabels, type Labelled } from "./labelled.ts";
import { postNotice } from "./notice.ts";
import type { Site, Start, Starter } from "./starter.ts";

/** An issue that no Claim keeps from this home. */
export interface Candidate extends Labelled {
  site: Site;
  claim: FoundClaim | undefined;
  request: Start["request"];
}

export async function findCandidates(site: Site, known: KnownLabels, starter: Starter): Promise<Candidate[]> {
  const leave = (issue: number, reason: string): void => starter.leave(site, issue, reason);
  const undecided = [];
  for (const labelled of await findLabelled(site.repo, site.label, known, leave)) {
    const { number } = labelled.issue;
    const [open, name] = [starter.openCommandOf(site, number), site.ledgers.get(number)];
    const ledger = name === undefined ? undefined : peekAtLedger(site.repo.name, name);
    const ending = ledger?.ended?.ending;
    if (open !== undefined) starter.leave(site, number, "it is being run here", open || null);
    else if (ending && !ending.is_hosts && ledger.label_event >= labelled.label.event) leave(number, hadItsRun(ending));
    else undecided.push({ ...labelled, asked: ledger?.asked });
  }

  const claims = await readClaims(
    site.remote,
    undecided.map(({ issue }) => issue.number),
  );
  return undecided.flatMap(({ asked, ...labelled }) => {
    const { issue, label } = labelled;
    const claim = claims.get(issue.number);
    const obstacle = claim && obstacleIn(claim, labelled, site, starter.listeners.settings);
    if (obstacle) leave(issue.number, obstacle);
    // A person's flags stand. Work that is taken over is treated with no less care than it was asked for with.
    const flags = asked ? requestLike(asked, site.repo.name, issue.number) : {};
    const isOthers = claim !== undefined && !site.entries.isOwn(issue.number, claim);
    const takeOver = { earlier: (isOthers && claim.claim.asked) || undefined, expiredClaim: claim?.id };
    const request = { ...flags, ...takeOver, repository: site.repo.name, issue: issue.number, label };
    return obstacle ? [] : { ...labelled, site, claim, request: { ...request, beganFor: "label" as const } };
  });
}

function obstacleIn(found: FoundClaim, { issue, label }: Labelled, site: Site, settings: Settings): string | undefined {
  const { state, label_event, outcome, work, lease_minutes } = found.claim;
  if (state === "ended" && label_event >= label.event) return hadItsRun({ outcome });
  if (state === "released" || site.entries.isOwn(issue.number, found) || (state === "ended" && !work)) return undefined;
  const lease = Math.max(lease_minutes, settings.pickup.lease_minutes) * MINUTE;
  if (site.memory.seenFor(issue.number, `${found.id} ${label.event}`) >= lease) return undefined;
  return state === "live"
    ? "another host holds its Claim"
    : "another host has its conversation, and gets the time of a lease to try it again";
}

function hadItsRun({ outcome }: { outcome: string | null }): string {
  return `it has had its Run (${oneLine(outcome ?? "ended")}). For another, take the label off and set it again`;
}

export async function take(
  candidates: Candidate[],
  starter: Starter,
  onError: (site: Site, error: unknown) => void,
): Promise<void> {
  const orders = new Map<Site, Order>();
  const underWay = new Set<Promise<unknown>>();
  const failed = new Set<Site>();
  const fail = (site: Site, error: unknown): void => {
    failed.add(site);
    onError(site, error);
  };

  for (const candidate of candidates.toSorted((a, b) => a.label.at.localeCompare(b.label.at))) {
    const { site, issue, label, request } = candidate;
    // One that is refused gives its slot back.
    while (underWay.size > 0 && !starter.hasRoom()) await Promise.race(underWay);
    if (failed.has(site)) continue;
    const start = { site, request, key: `${label.event} ${digestOf(issue)}` };
    const order = orders.getOrInsertComputed(site, () => orderIn(site, starter.listeners.settings));
    const obstacle = await obstacleTo(candidate, start, order, starter).catch((error) => fail(site, error));
    if (obstacle) starter.leave(site, issue.number, obstacle);
    if (obstacle || failed.has(site)) continue;

    const starting = starter
      .start(start)
      .then((started) => (started.is === "refused" ? postNotice(candidate, started.reason, starter) : undefined))
      .catch((error) => fail(site, error))
      .finally(() => underWay.delete(starting));
    underWay.add(starting);
  }
  await Promise.all(underWay);
}

/** The cheapest questions come first. */
async function obstacleTo(
  candidate: Candidate,
  start: Start,
  order: Order,
  starter: Starter,
): Promise<string | undefined> {
  const { site, issue, label, parents, claim } = candidate;
  const ofHost = starter.obstacleTo(start) ?? (starter.hasRoom() ? undefined : "this host has no free slot");
  if (ofHost && !starter.isDryRun) return ofHost;

  // Work that has begun goes on.
  const blockers = claim?.claim.work ? [] : await order.blockersOf(issue, parents);
  if (blockers.length > 0) {
    const needsPerson = blockers.some(({ is }) => is !== "open" && is !== "unmerged");
    if (needsPerson || claim?.claim.notice) await postNotice(candidate, reasonsFor(blockers), starter);
    return reasonsFor(blockers);
  }
  // The list that it came from can be minutes old.
  const [now, bearer] = await Promise.all([issue.number, label.issue].map((one) => readIssueAgain(site.repo, one)));
  if (typeof now !== "object" || now.state !== "open") return whyIssueIsGone(now) ?? "it can't be read";
  if (typeof bearer !== "object" || !hasLabel(bearer, label.name)) return "the label is off again";
  if (!starter.isDryRun) return starter.obstacleTo(start);

  // A real Run's preflight asks this.
  const { bots } = settingsFor(starter.listeners.settings, site.repo.name).review;
  const refusalIn = (error: unknown): Promise<string> | string =>
    error instanceof Unavailable ? Promise.reject(error) : messageOf(error);
  return (await checkNoStrangersEdit(site.repo, now, label.at, bots).catch(refusalIn)) ?? ofHost;
}

function orderIn({ repo, remote, repository }: Site, settings: Settings): Order {
  const { branch_prefix } = settingsFor(settings, repo.name);
  return new Order(repo, new Cache(remote.context, repo.name, remote), repository.default_branch, branch_prefix);
}
