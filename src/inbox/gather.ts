// What needs a person, from this host's records or from the fleet's own Inboxes.

import { hostname } from "node:os";
import { messageOf } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { DAY, SECOND, timestamp } from "../base/time.ts";
import { within } from "../base/wait.ts";
import { readHomeId } from "../config/home-id.ts";
import { logsDir } from "../config/places.ts";
import type { Settings } from "../config/settings.ts";
import { wasClosed } from "../record/awaiting.ts";
import { awaitingCommands, idsWithin } from "../record/history.ts";
import { issueInId, logsOfAllRepos, type RepoLogs, startInId, type Unreadable } from "../record/layout.ts";
import { listOpen } from "../record/open-index.ts";
import { readEach, readOrReport } from "../record/reader.ts";
import { whyPickupIsPaused } from "../run/pause.ts";
import { stepOn } from "../status/next-step.ts";
import { withLiveness } from "../status/report.ts";
import type { Command } from "../status/schema.ts";
import { wasAtWork } from "../status/since.ts";
import { askEach, askedAs, askHost } from "../status/ssh.ts";
import {
  inOrderOfUrgency,
  itemOf,
  keyOfIssue,
  latestStarts,
  type Start,
  startOf,
  sumsOf,
  totalsOf,
  withoutOutdated,
} from "./items.ts";
import type { News } from "./over.ts";
import { Inbox, type InboxItem } from "./schema.ts";

/** So that the answer comes within three seconds, whatever GitHub does. */
const GITHUB_DEADLINE = 2.2 * SECOND;
/** How far back this host's Runs outdate another's items. */
const MEMORY = 30 * DAY;

export async function localInbox(settings: Settings, since: number, unreadable: Unreadable[]): Promise<Inbox> {
  const allLogs = logsOfAllRepos(logsDir(settings), unreadable);
  const open = withLiveness(allLogs.flatMap((repoLogs) => listOpen(repoLogs, unreadable)));
  const recent = allLogs
    .flatMap((repoLogs) => readEach(repoLogs, idsWithin(repoLogs, "ended", { since }, []), []))
    .map(({ record }) => record)
    .filter(({ ended_at }) => Date.parse(ended_at ?? "") >= since);

  const ofRepositories = await Promise.all(
    allLogs.map((repoLogs) => withoutThoseOver(itemsOf(repoLogs, open, unreadable), repoLogs, settings)),
  );
  const items = inOrderOfUrgency(ofRepositories.flatMap((one) => one.items));
  const reason = whyPickupIsPaused(settings);
  return {
    version: 1,
    items,
    totals: totalsOf(since, items, [...recent, ...open.filter((one) => wasAtWork(one, since))].map(sumsOf)),
    answered: ofRepositories.flatMap((one) => one.answered),
    unreachable: [],
    unchecked: ofRepositories.flatMap((one) => one.unchecked),
    paused: reason ? [{ hostname: hostname(), reason }] : [],
    home_id: readHomeId(),
    latest: askedAs() ? latestStarts([...allLogs.flatMap(startsIn), ...[...recent, ...open].map(startOf)]) : {},
  };
}

export async function inboxOfHosts(hosts: string[], since: number): Promise<Inbox> {
  const question = { args: ["inbox", "--json", "--since", timestamp(since)], schema: Inbox, telltale: "totals" };
  const { answers, unreachable } = await askEach(hosts, (host) => askHost(host, question));
  // One host may go by two names.
  const homes = [...new Map(answers.toReversed().map((one) => [one.answer.home_id ?? one.host, one])).values()];
  const inboxes = homes.map(({ answer }) => answer);
  const merged = (list: "items" | "answered"): InboxItem[] =>
    homes.flatMap(({ host, answer }) => {
      const elsewhere = inboxes.flatMap((inbox) => (inbox === answer ? [] : Object.entries(inbox.latest)));
      const current = withoutOutdated(answer[list], latestStarts(elsewhere));
      return current.map((item) => ({ ...item, host, next_step: stepOn(host, item.next_step) }));
    });
  const items = inOrderOfUrgency(merged("items"));
  const unchecked = new Map(inboxes.flatMap((inbox) => inbox.unchecked).map((one) => [one.repository, one]));
  return {
    version: 1,
    items,
    totals: totalsOf(
      since,
      items,
      inboxes.map(({ totals }) => totals),
    ),
    answered: merged("answered"),
    unreachable,
    unchecked: [...unchecked.values()],
    paused: inboxes.flatMap(({ paused }) => paused),
    latest: {},
  };
}

function itemsOf(repoLogs: RepoLogs, open: Command[], unreadable: Unreadable[]): InboxItem[] {
  const commands = [
    ...withLiveness(awaitingCommands(repoLogs, unreadable)),
    ...open.filter(({ repository }) => repository === repoLogs.repository),
  ];
  return withoutOutdated(
    commands.flatMap((command) => itemOf(command) ?? []),
    latestStarts(commands.map(startOf)),
  );
}

/** From the ids alone, so only to the second. */
function startsIn(repoLogs: RepoLogs): Start[] {
  return idsWithin(repoLogs, "started", { since: Date.now() - MEMORY }, []).map((id) => [
    keyOfIssue(repoLogs.repository, issueInId(id)),
    timestamp(startInId(id) ?? 0),
  ]);
}

/** A person may have merged, closed or answered it on GitHub. A Command that died has to be closed all the same. */
async function withoutThoseOver(
  items: InboxItem[],
  repoLogs: RepoLogs,
  settings: Settings,
): Promise<Pick<Inbox, "items" | "answered" | "unchecked">> {
  const ended = items.filter(({ need }) => need !== "restore");
  if (ended.length === 0) return { items, answered: [], unchecked: [] };
  const { askForNews } = await import("./over.ts");
  const news: News = { isOver: new Map(), answered: new Set() };
  const reason = await within(GITHUB_DEADLINE, askForNews(ended, { repoLogs, settings }, news)).then(
    (isDone) => (isDone ? undefined : `no answer within ${GITHUB_DEADLINE / SECOND} s`),
    (error) => oneLine(messageOf(error)),
  );
  const isOver = ({ issue }: InboxItem): boolean => news.isOver.get(issue.number) ?? wasClosed(repoLogs, issue.number);
  const open = items.filter((item) => item.need === "restore" || !isOver(item));
  const withCarryOn = (item: InboxItem): InboxItem => ({
    ...item,
    next_step: readOrReport({ repoLogs, id: item.id }, [])?.record.next_step ?? item.next_step,
  });
  return {
    items: open.filter(({ id }) => !news.answered.has(id)),
    answered: open.filter(({ id }) => news.answered.has(id)).map(withCarryOn),
    unchecked: reason ? [{ repository: repoLogs.repository, reason }] : [],
  };
}
