// What needs a person, from this host's records or from the fleet's own Inboxes.

import { hostname } from "node:os";
import { Failure, messageOf } from "../base/errors.ts";
import { oneLine, shellQuote } from "../base/text.ts";
import { SECOND, timestamp } from "../base/time.ts";
import { within } from "../base/wait.ts";
import { logsDir, type Settings } from "../config/settings.ts";
import { awaitingCommands, idsWithin } from "../record/history.ts";
import { logsOfAllRepos, type RepoLogs, type Unreadable } from "../record/layout.ts";
import { openCommands } from "../record/open-index.ts";
import { readEach } from "../record/reader.ts";
import { type CommandRecord, totalUsage } from "../record/schema.ts";
import { whyPickupIsPaused } from "../run/pause.ts";
import { describe } from "../status/report.ts";
import { askEach, askHost } from "../status/ssh.ts";
import { inOrderOfUrgency, itemOf, keyOfIssue, latestStarts, totalsOf } from "./items.ts";
import { Inbox, type InboxItem, type Totals } from "./schema.ts";

/** So that the answer comes within three seconds, whatever GitHub does. */
const GITHUB_DEADLINE = 2.2 * SECOND;

export async function localInbox(settings: Settings, since: number, unreadable: Unreadable[]): Promise<Inbox> {
  const allLogs = logsOfAllRepos(logsDir(settings), unreadable);
  const open = describe(allLogs.flatMap((repoLogs) => openCommands(repoLogs, unreadable)));
  const recent = allLogs
    .flatMap((repoLogs) => readEach(repoLogs, idsWithin(repoLogs, "ended", { since }, []), []))
    .map(({ record }) => record)
    .filter(({ ended_at }) => Date.parse(ended_at ?? "") >= since);
  const latest = latestStarts([...recent, ...open].map((one) => [keyOfIssue(one), one.started_at]));

  const unchecked: Inbox["unchecked"] = [];
  const awaiting = await Promise.all(
    allLogs.map(async (repoLogs) => {
      const commands = [
        ...describe(awaitingCommands(repoLogs, unreadable)),
        ...open.filter((one) => one.repository === repoLogs.repository),
      ];
      const newest = latestStarts([
        ...Object.entries(latest),
        ...commands.map((one): [string, string] => [keyOfIssue(one), one.started_at]),
      ]);
      const items = inOrderOfUrgency(
        commands.flatMap((command) => itemOf(command) ?? []),
        newest,
      );
      return withoutThoseOver(items, repoLogs, settings).catch((error) => {
        unchecked.push({ repository: repoLogs.repository, reason: oneLine(messageOf(error)) });
        return items;
      });
    }),
  );

  const items = inOrderOfUrgency(awaiting.flat(), {});
  const totals = totalsOf(since, items, [...recent, ...open].map(sumsOf));
  const reason = whyPickupIsPaused(settings);
  const paused = reason ? [{ hostname: hostname(), reason }] : [];
  return { version: 1, items, totals, unreachable: [], unchecked, paused, latest };
}

export async function inboxOfHosts(hosts: string[], since: number): Promise<Inbox> {
  const question = { args: ["inbox", "--json", "--since", timestamp(since)], schema: Inbox, telltale: "totals" };
  const { answers, unreachable } = await askEach(hosts, (host) => askHost(host, question));
  const inboxes = answers.map(({ answer }) => answer);
  const latest = latestStarts(inboxes.flatMap((inbox) => Object.entries(inbox.latest)));
  const items = inOrderOfUrgency(
    answers.flatMap(({ host, answer }) => answer.items.map((item) => onHost(host, item))),
    latest,
  );
  const totals = totalsOf(
    since,
    items,
    inboxes.map((inbox) => inbox.totals),
  );
  const unchecked = [
    ...new Map(inboxes.flatMap((inbox) => inbox.unchecked).map((one) => [one.repository, one])).values(),
  ];
  return { version: 1, items, totals, unreachable, unchecked, paused: inboxes.flatMap(({ paused }) => paused), latest };
}

/** A Run has to start on the host that has its conversation. The other commands find their own way there. */
function onHost(host: string, item: InboxItem): InboxItem {
  const { need, next_step, id } = item;
  const there =
    need === "failure"
      ? `ssh ${host} ${shellQuote(`.local/bin/${next_step}`)}`
      : next_step.replace(id, `${id} --host ${host}`);
  return { ...item, host, next_step: there };
}

function sumsOf({
  outcome,
  sessions = [],
}: CommandRecord): Pick<Totals, "merged" | "cost_usd" | "runs_of_unknown_cost"> {
  const isUnknown = sessions.some(
    ({ usage }) => usage.cost_usd === null && (outcome !== null || usage.output_tokens > 0),
  );
  return {
    merged: Number(outcome === "merged"),
    cost_usd: totalUsage(sessions).cost_usd ?? 0,
    runs_of_unknown_cost: Number(isUnknown),
  };
}

/** A person may have merged or closed it on GitHub. A Command that died has to be closed all the same. */
async function withoutThoseOver(items: InboxItem[], repoLogs: RepoLogs, settings: Settings): Promise<InboxItem[]> {
  const ended = items.filter(({ need }) => need !== "restore");
  if (ended.length === 0) return items;
  const { askWhichAreOver } = await import("./over.ts");
  const over = await within(GITHUB_DEADLINE, askWhichAreOver(ended, repoLogs, settings));
  if (!over) throw new Failure(`no answer within ${GITHUB_DEADLINE / SECOND} s`);
  return items.filter((item) => item.need === "restore" || !over.has(item.issue.number));
}
