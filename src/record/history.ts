// Finding ended Commands without reading them all.

import { SECOND } from "../base/time.ts";
import { awaitingIds } from "./awaiting.ts";
import { areListsCurrent, isSealed, updateLists, withListsLocked } from "./ended-index.ts";
import { type CommandAddress, idsOn, openIds, type RepoLogs, startInId, type Unreadable } from "./layout.ts";
import { bucketOf, dayOf, keysOfLists, readList } from "./lists.ts";
import { markAllOpen, readAndMend } from "./open-index.ts";
import { type ListedCommand, readEach, readOrReport, type StoredCommand } from "./reader.ts";

export interface Window {
  /** Only Commands that started at or after this time, in epoch milliseconds. */
  since?: number;
  limit?: number;
}

/** Every Command, ended or not, in no order. Having read them all, it mends the indexes. */
export function allCommands(repoLogs: RepoLogs, unreadable: Unreadable[]): ListedCommand[] {
  return readAndMend(repoLogs, unreadable).commands;
}

/** The ids, open ones too, among which an issue's or a pull request's Commands are. */
export function idsAround(
  repoLogs: RepoLogs,
  kind: "issue" | "pull",
  number: number,
  unreadable: Unreadable[],
): string[] {
  return fromLists(repoLogs, unreadable, () => readList(repoLogs, kind, bucketOf(number)));
}

/** Likewise those that started, or ended, in a window. */
export function idsWithin(
  repoLogs: RepoLogs,
  kind: "started" | "ended",
  window: Window,
  unreadable: Unreadable[],
): string[] {
  const { since, limit = Infinity } = window;
  const firstDay = since === undefined ? "" : dayOf(since);
  return fromLists(repoLogs, unreadable, () => {
    const days = keysOfLists(repoLogs, kind).filter((day) => day >= firstDay && day !== "undated");
    const lists: string[][] = [];
    for (let found = 0; days.length > 0 && found < limit; found += lists.at(-1)?.length ?? 0) {
      lists.push(readList(repoLogs, kind, days.pop() ?? ""));
    }
    return [...lists.flat(), ...readList(repoLogs, kind, "undated")];
  });
}

/** Those of the issues that may await a person. */
export function awaitingCommands(repoLogs: RepoLogs, unreadable: Unreadable[]): ListedCommand[] {
  const ids = fromLists(repoLogs, unreadable, () => awaitingIds(repoLogs));
  return readEach(repoLogs, ids, unreadable).filter(({ record }) => record.outcome);
}

/** For a Run that begins. Its own writes would hide that records have been copied in. */
export function listCopiedRecords(repoLogs: RepoLogs): void {
  withListsLocked(repoLogs, () => {
    if (isSealed(repoLogs)) catchUp(repoLogs);
  });
}

/** With the open ones. Where the lists can't be used, every id is given. */
function fromLists(repoLogs: RepoLogs, unreadable: Unreadable[], read: () => string[]): string[] {
  const ids = withListsLocked(repoLogs, () => {
    catchUp(repoLogs);
    return [...new Set([...read(), ...openIds(repoLogs)])];
  });
  return ids ?? idsOn(repoLogs, unreadable);
}

function catchUp(repoLogs: RepoLogs): void {
  if (!areListsCurrent(repoLogs)) markAllOpen(repoLogs, updateLists(repoLogs));
}

/** The newest of these Commands. The stamps in their ids spare reading those outside the window. */
export function readNewest(addresses: CommandAddress[], window: Window, unreadable: Unreadable[]): StoredCommand[] {
  const { since = -Infinity, limit = Infinity } = window;
  const stamped = addresses
    .map((address) => ({ address, start: startInId(address.id) ?? Number.MAX_SAFE_INTEGER }))
    .filter(({ start }) => start + SECOND > since)
    .sort((a, b) => b.start - a.start);

  const commands: StoredCommand[] = [];
  let [dated, lastStart] = [0, Infinity];
  for (const { address, start } of stamped) {
    // A stamp is only good to the second, so all that share the last one are read.
    if (dated >= limit && start < lastStart) break;
    const command = readOrReport(address, unreadable);
    if (!command || Date.parse(command.record.started_at) < since) continue;
    commands.push(command);
    if (start < Number.MAX_SAFE_INTEGER) dated++;
    lastStart = start;
  }
  return newestIn(commands, window);
}

export function newestIn<One extends ListedCommand>(commands: One[], { since = -Infinity, limit }: Window): One[] {
  return commands
    .map((command) => ({ command, start: Date.parse(command.record.started_at) }))
    .filter(({ start }) => !(start < since))
    .sort((a, b) => b.start - a.start)
    .slice(0, limit)
    .map(({ command }) => command);
}
