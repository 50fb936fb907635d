// Taking labelled issues, oldest label first, as far as this host has room.

import { BlockerFinder, reasonsFor } from "../../command/start/order.ts";
import { type Settings, settingsFor } from "../../config/settings.ts";
import { Cache } from "../../git/cache.ts";
import { digestOf, readIssueAgain } from "../../github/issues.ts";
import { hasLabel } from "../../github/labels.ts";
import { whyIssueIsGone } from "../../pull/fate.ts";
import type { Candidate } from "./candidates.ts";
import { postNotice } from "./notice.ts";
import type { Place, Start, Starter } from "./starter.ts";

export async function take(
  candidates: Candidate[],
  starter: Starter,
  onError: (place: Place, error: unknown) => void,
): Promise<void> {
  const orders = new Map<Place, BlockerFinder>();
  const underWay = new Set<Promise<unknown>>();
  const failed = new Set<Place>();
  const fail = (place: Place, error: unknown): void => {
    failed.add(place);
    onError(place, error);
  };

  const oldestFirst = candidates.toSorted((a, b) => a.label.at.localeCompare(b.label.at));
  const { first = [], last = [] } = Object.groupBy(oldestFirst, (one) => (starter.goesLast(one) ? "last" : "first"));
  for (const candidate of [...first, ...last]) {
    const { place, issue, label, request, claim } = candidate;
    // One that is refused gives its slot back.
    while (underWay.size > 0 && !starter.hasRoom()) await Promise.race(underWay);
    if (failed.has(place)) continue;
    const start = { place, request, key: `${label.event} ${digestOf(issue)}` };
    const order = orders.getOrInsertComputed(place, () => orderIn(place, starter.listeners.settings));
    const reason = await whyNotNow(candidate, start, order, starter).catch((error) => fail(place, error));
    if (reason) starter.leave(place, issue.number, reason);
    if (reason || failed.has(place)) continue;

    const starting = starter
      .start(start)
      .then((started) =>
        started.is === "refused" ? postNotice(place, issue.number, claim, started.reason, starter) : undefined,
      )
      .catch((error) => fail(place, error))
      .finally(() => underWay.delete(starting));
    underWay.add(starting);
  }
  await Promise.all(underWay);
}

/** The cheapest questions come first. A dry run asks them all. */
async function whyNotNow(
  candidate: Candidate,
  start: Start,
  order: BlockerFinder,
  starter: Starter,
): Promise<string | undefined> {
  const ofHost = (): string | undefined =>
    starter.obstacleTo(start) ?? (starter.hasRoom() ? undefined : "this host has no free slot");
  if (!starter.isDryRun && ofHost()) return ofHost();
  return (await nameBlockers(candidate, order, starter)) ?? (await whyListIsOutdated(candidate)) ?? ofHost();
}

/** In the Status comment too, where they need a person. Work that has begun goes on. */
async function nameBlockers(
  { place, issue, parents, claim }: Candidate,
  order: BlockerFinder,
  starter: Starter,
): Promise<string | undefined> {
  const blockers = claim?.claim.work ? [] : await order.blockersOf(issue, parents);
  if (blockers.length === 0) return undefined;
  const reason = reasonsFor(blockers);
  if (blockers.some(({ is }) => is !== "open") || claim?.claim.notice)
    await postNotice(place, issue.number, claim, reason, starter);
  return reason;
}

async function whyListIsOutdated({ place, issue, label }: Candidate): Promise<string | undefined> {
  const [now, bearer] = await Promise.all([issue.number, label.issue].map((one) => readIssueAgain(place.repo, one)));
  if (typeof now !== "object" || now.state !== "open") return whyIssueIsGone(now) ?? "it can't be read";
  return typeof bearer === "object" && hasLabel(bearer, label.name) ? undefined : "the label is off again";
}

function orderIn({ repo, remote, repository }: Place, settings: Settings): BlockerFinder {
  const { branch_prefix } = settingsFor(settings, repo.name);
  return new BlockerFinder(
    repo,
    new Cache(remote.context, repo.name, remote),
    repository.default_branch,
    branch_prefix,
  );
}
