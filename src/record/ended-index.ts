// Ended Commands are found through short lists of their ids: by issue, by pull request, and by the days of their start
// and end. Lists are only added to, so writers need no lock. They may name a Command that has since been pruned.
import { appendFileSync, statSync, writeFileSync } from "node:fs";
import { makeFolder, PRIVATE_FILE, readIfPresent } from "../base/files.ts";
import { hasAwaitingIndex, noteNeeds } from "./awaiting.ts";
import { issueInId, listOrReport, type RepoLogs, startInId } from "./layout.ts";
import type { StoredCommand } from "./reader.ts";
import type { CommandRecord } from "./schema.ts";

const COMPLETE = ".complete";
const BUCKETS = 100;

export type ListKind = "issue" | "pull" | "started" | "ended";

export class BrokenIndex extends Error {}

export function bucketOf(number: number): string {
  return String(number % BUCKETS);
}

export function dayOf(time: number | undefined): string {
  return new Date(time ?? Number.NaN).toJSON()?.slice(0, 10) ?? "undated";
}

/** Those of the lists of one kind, in order. */
export function keysOfLists(repoLogs: RepoLogs, kind: ListKind): string[] {
  const names = listOrReport(repoLogs.history, []).filter((name) => name.startsWith(`${kind}-`));
  return names.map((name) => name.slice(kind.length + 1)).sort();
}

/** In the order in which they ended. */
export function readList(repoLogs: RepoLogs, kind: ListKind, key: string): string[] {
  const text = readIfPresent(`${repoLogs.history}/${kind}-${key}`);
  if (text === undefined) return [];
  if (!text.endsWith("\n") || /^(?!\d+-)./m.test(text)) throw new BrokenIndex();
  return [...new Set(text.slice(0, -1).split("\n"))];
}

/** Adding a Command twice does no harm. */
export function addEnded(repoLogs: RepoLogs, commands: StoredCommand[]): void {
  const wasWhole = stateOfLists(repoLogs) === "whole";
  const oldestFirst = commands.toSorted((a, b) => (a.record.started_at < b.record.started_at ? -1 : 1));
  const entries = oldestFirst.flatMap(({ id, record }) => listsOf(id, record).map((list) => ({ id, list })));
  makeFolder(repoLogs.history);
  for (const [list, added] of Map.groupBy(entries, ({ list }) => list)) {
    const text = added.map(({ id }) => `${id}\n`).join("");
    appendFileSync(`${repoLogs.history}/${list}`, text, { mode: PRIVATE_FILE });
  }
  noteNeeds(repoLogs, newestOfEachIssue(repoLogs, oldestFirst));
  if (wasWhole) markListsWhole(repoLogs);
}

/** `doubtful` if something other than thirdshift has made or removed a list. */
export function stateOfLists(repoLogs: RepoLogs): "whole" | "doubtful" {
  const isWhole = listsWholeAt(repoLogs) >= changedAt(repoLogs.history) && hasAwaitingIndex(repoLogs);
  return isWhole ? "whole" : "doubtful";
}

export function listsWholeAt(repoLogs: RepoLogs): bigint {
  return changedAt(`${repoLogs.history}/${COMPLETE}`);
}

export function markListsWhole(repoLogs: RepoLogs): void {
  writeFileSync(`${repoLogs.history}/${COMPLETE}`, "\n", { mode: PRIVATE_FILE });
}

export function changedAt(path: string): bigint {
  return statSync(path, { bigint: true, throwIfNoEntry: false })?.ctimeNs ?? -1n;
}

function listsOf(id: string, { ended_at, pull_request }: CommandRecord): string[] {
  const pull = Number(/\/pull\/(\d+)$/.exec(pull_request ?? "")?.[1]);
  return [
    `issue-${bucketOf(issueInId(id))}`,
    `started-${dayOf(startInId(id))}`,
    `ended-${dayOf(Date.parse(ended_at ?? ""))}`,
    ...(pull ? [`pull-${bucketOf(pull)}`] : []),
  ];
}

/** Those of these Commands that no listed Command of their issue began after. */
function newestOfEachIssue(repoLogs: RepoLogs, oldestFirst: StoredCommand[]): StoredCommand[] {
  const latestStart = new Map<number, number>();
  for (const bucket of new Set(oldestFirst.map(({ id }) => bucketOf(issueInId(id))))) {
    for (const id of (readIfPresent(`${repoLogs.history}/issue-${bucket}`) ?? "").split("\n")) {
      latestStart.set(issueInId(id), Math.max(latestStart.get(issueInId(id)) ?? 0, startInId(id) ?? 0));
    }
  }
  const newest = new Map(oldestFirst.map((command) => [issueInId(command.id), command]));
  return [...newest].flatMap(([issue, one]) => ((startInId(one.id) ?? 0) >= (latestStart.get(issue) ?? 0) ? one : []));
}
