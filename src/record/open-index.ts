// Records are kept for ever, so the open ones are found through markers: one empty file per open Command, made before
// its record and removed after its outcome. A crash can leave a marker too many, never one too few.
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { makeFolder, PRIVATE_FILE, syncFolder } from "../base/files.ts";
import { type CommandAddress, idsOn, listOrReport, type Shelf, type Unreadable } from "./layout.ts";
import { readOrReport, type StoredCommand } from "./reader.ts";

const COMPLETE = ".complete";

/** The Commands with no outcome, at a cost that doesn't depend on how many have ended. */
export function openCommands(
  shelf: Shelf,
  unreadable: Unreadable[],
  wanted?: (id: string) => boolean,
): StoredCommand[] {
  const markers = listOrReport(shelf.index, []);
  const ids = markers.includes(COMPLETE) ? markers.filter((name) => name !== COMPLETE) : rebuild(shelf, unreadable);
  const open: StoredCommand[] = [];
  for (const id of wanted ? ids.filter(wanted) : ids) {
    const command = readOrReport({ shelf, id }, unreadable);
    if (command?.record.outcome === null) open.push(command);
    else if (command) ifWritable(() => markEnded(command));
  }
  return open;
}

export function markOpen({ shelf, id }: CommandAddress): void {
  makeFolder(shelf.index);
  writeFileSync(`${shelf.index}/${id}`, "", { mode: PRIVATE_FILE });
  syncFolder(shelf.index);
}

export function markEnded({ shelf, id }: CommandAddress): void {
  rmSync(`${shelf.index}/${id}`, { force: true });
}

/**
 * Brings the index in step with a reading of every record. `open` includes the unreadable, so that they stay in view.
 */
export function mendIndex(shelf: Shelf, open: string[], ended: Set<string>): void {
  ifWritable(() => {
    if (!existsSync(shelf.records)) return;
    const markers = new Set(listOrReport(shelf.index, []));
    // A marker with no record yet belongs to a Run that is starting, so only those known to have ended go.
    for (const id of markers) if (ended.has(id)) markEnded({ shelf, id });
    for (const id of [...open, COMPLETE]) if (!markers.has(id)) markOpen({ shelf, id });
  });
}

function rebuild(shelf: Shelf, unreadable: Unreadable[]): string[] {
  const before = unreadable.length;
  const open = idsOn(shelf, unreadable).filter((id) => !readOrReport({ shelf, id }, [])?.record.outcome);
  if (unreadable.length === before) mendIndex(shelf, open, new Set());
  return open;
}

function ifWritable(write: () => void): void {
  try {
    write();
  } catch {
    // On a read-only or full disk the records themselves still give the right answer.
  }
}
