import { rmSync } from "node:fs";
import { SECOND } from "../base/time.ts";
import { awaitingIds } from "./awaiting.ts";
import {
  BrokenIndex,
  bucketOf,
  changedAt,
  dayOf,
  keysOfLists,
  listsWholeAt,
  readList,
  stateOfLists,
} from "./ended-index.ts";
import { type CommandAddress, idsOn, type RepoLogs, recordPath, startInId, type Unreadable } from "./layout.ts";
import { ifWritable, mendIndexes, openIds } from "./open-index.ts";
import { readEach, readOrReport, type StoredCommand } from "./reader.ts";

export interface Window {
  /** Only Commands that started at or after this time, in epoch milliseconds. */
  since?: number;
  limit?: number;
}

/** Every Command, ended or not, in no order. Having read them all, it mends the indexes. */
export function allCommands(repoLogs: RepoLogs, unreadable: Unreadable[]): StoredCommand[] {
  const before = unreadable.length;
  const ids = idsOn(repoLogs, unreadable);
  if (unreadable.length > before) return [];
  const commands = readEach(repoLogs, ids, unreadable);
  const unlisted = new Set(unlistedAmong(repoLogs, ids));
  mendIndexes(
    repoLogs,
    [...unlisted],
    commands.filter(({ id }) => unlisted.has(id)),
  );
  return commands;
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
export function awaitingCommands(repoLogs: RepoLogs, unreadable: Unreadable[]): StoredCommand[] {
  const ids = updateLists(repoLogs, unreadable) ? awaitingIds(repoLogs) : idsOn(repoLogs, unreadable);
  return readEach(repoLogs, ids, unreadable).filter(({ record }) => record.outcome);
}

export function rebuildLists(repoLogs: RepoLogs): void {
  ifWritable(() => rmSync(repoLogs.history, { recursive: true, force: true }));
  updateLists(repoLogs, []);
}

/** Where the lists can't be made whole, every id is given. */
function fromLists(repoLogs: RepoLogs, unreadable: Unreadable[], read: () => string[]): string[] {
  // Before the lists, since a Command that ends is listed first.
  const open = openIds(repoLogs);
  try {
    if (updateLists(repoLogs, unreadable)) return [...new Set([...read(), ...open, ...openIds(repoLogs)])];
  } catch (error) {
    if (!(error instanceof BrokenIndex)) throw error;
    rebuildLists(repoLogs);
  }
  return idsOn(repoLogs, []);
}

/** False if that can't be done. */
function updateLists(repoLogs: RepoLogs, unreadable: Unreadable[]): boolean {
  if (areListsCurrent(repoLogs)) return true;
  const before = unreadable.length;
  const ids = idsOn(repoLogs, unreadable);
  if (unreadable.length > before) return false;
  const unlisted = unlistedAmong(repoLogs, ids);
  const wholeAt = listsWholeAt(repoLogs);
  mendIndexes(repoLogs, unlisted, readEach(repoLogs, unlisted, []));
  return listsWholeAt(repoLogs) > wholeAt;
}

/** Records that were copied in show on their folder. A driver's own writes do too, but each ends with its record's. */
function areListsCurrent(repoLogs: RepoLogs): boolean {
  if (stateOfLists(repoLogs) !== "whole") return false;
  const folderChanged = changedAt(repoLogs.records);
  const explains = (id: string): boolean => changedAt(recordPath({ repoLogs, id })) >= folderChanged;
  return listsWholeAt(repoLogs) >= folderChanged || openIds(repoLogs).some(explains);
}

function unlistedAmong(repoLogs: RepoLogs, ids: string[]): string[] {
  try {
    if (stateOfLists(repoLogs) !== "whole") throw new BrokenIndex();
    const listed = new Set(keysOfLists(repoLogs, "issue").flatMap((key) => readList(repoLogs, "issue", key)));
    const open = new Set(openIds(repoLogs));
    return ids.filter((id) => !listed.has(id) || open.has(id));
  } catch (error) {
    if (!(error instanceof BrokenIndex)) throw error;
    ifWritable(() => rmSync(repoLogs.history, { recursive: true, force: true }));
    return ids;
  }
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

export function newestIn(commands: StoredCommand[], { since = -Infinity, limit }: Window): StoredCommand[] {
  return commands
    .map((command) => ({ command, start: Date.parse(command.record.started_at) }))
    .filter(({ start }) => !(start < since))
    .sort((a, b) => b.start - a.start)
    .slice(0, limit)
    .map(({ command }) => command);
}
