// Records are kept for ever, so the open ones are found through markers: one empty file per open Command, made before
// its record and removed after its outcome. A crash can leave a marker too many, never one too few.

import { existsSync, rmSync, writeFileSync } from "node:fs";
import { makeFolder, PRIVATE_FILE, syncFolder } from "../base/files.ts";
import { addEnded, markListsWhole } from "./ended-index.ts";
import { type CommandAddress, idsOn, listOrReport, type RepoLogs, type Unreadable } from "./layout.ts";
import { readEach, readOrReport, type StoredCommand } from "./reader.ts";

const COMPLETE = ".complete";

/** The Commands with no outcome, at a cost that doesn't depend on how many have ended. */
export function openCommands(
  repoLogs: RepoLogs,
  unreadable: Unreadable[],
  wanted?: (id: string) => boolean,
): StoredCommand[] {
  const markers = listOrReport(repoLogs.index, []);
  const ids = markers.includes(COMPLETE) ? markers.filter((name) => name !== COMPLETE) : rebuild(repoLogs, unreadable);
  const open: StoredCommand[] = [];
  for (const id of wanted ? ids.filter(wanted) : ids) {
    const command = readOrReport({ repoLogs, id }, unreadable);
    if (command?.record.outcome === null) open.push(command);
    else if (command) ifWritable(() => markEnded(command));
  }
  return open;
}

export function openIds(repoLogs: RepoLogs): string[] {
  return listOrReport(repoLogs.index, []).filter((name) => name !== COMPLETE);
}

export function markOpen({ repoLogs, id }: CommandAddress): void {
  makeFolder(repoLogs.index);
  writeFileSync(`${repoLogs.index}/${id}`, "", { mode: PRIVATE_FILE });
  syncFolder(repoLogs.index);
}

/** Listed first, so that after a crash whoever meets the marker does both. */
export function markEnded(command: StoredCommand): void {
  addEnded(command.repoLogs, [command]);
  rmSync(`${command.repoLogs.index}/${command.id}`, { force: true });
}

/** Brings both indexes in step with these records, which are all that they lack. The unreadable count as open, to stay in view. */
export function mendIndexes(repoLogs: RepoLogs, ids: string[], commands: StoredCommand[]): string[] {
  const ended = commands.filter(({ record }) => record.outcome);
  const endedIds = new Set(ended.map(({ id }) => id));
  const open = ids.filter((id) => !endedIds.has(id));
  ifWritable(() => {
    if (!existsSync(repoLogs.records)) return;
    const markers = new Set(listOrReport(repoLogs.index, []));
    addEnded(repoLogs, ended);
    markListsWhole(repoLogs);
    // A marker with no record yet belongs to a Run that is starting, so only those known to have ended go.
    for (const id of markers) if (endedIds.has(id)) rmSync(`${repoLogs.index}/${id}`, { force: true });
    for (const id of [...open, COMPLETE]) if (!markers.has(id)) markOpen({ repoLogs, id });
  });
  return open;
}

function rebuild(repoLogs: RepoLogs, unreadable: Unreadable[]): string[] {
  const before = unreadable.length;
  ifWritable(() => rmSync(repoLogs.history, { recursive: true, force: true }));
  const ids = idsOn(repoLogs, unreadable);
  return unreadable.length > before ? [] : mendIndexes(repoLogs, ids, readEach(repoLogs, ids, []));
}

export function ifWritable(write: () => void): void {
  try {
    write();
  } catch {
    // On a read-only or full disk the records themselves still give the right answer.
  }
}
