import { SECOND } from "../base/time.ts";
import { type CommandAddress, idsOn, type Shelf, startInId, type Unreadable } from "./layout.ts";
import { mendIndex } from "./open-index.ts";
import { readOrReport, type StoredCommand } from "./reader.ts";

export interface Window {
  /** Only Commands that started at or after this time, in epoch milliseconds. */
  since?: number;
  limit?: number;
}

/** Every Command, ended or not, in no order. Having read them all, it mends the index. */
export function allCommands(shelf: Shelf, unreadable: Unreadable[]): StoredCommand[] {
  const before = unreadable.length;
  const ids = idsOn(shelf, unreadable);
  if (unreadable.length > before) return [];
  const commands = ids.flatMap((id) => readOrReport({ shelf, id }, unreadable) ?? []);
  const ended = new Set(commands.filter(({ record }) => record.outcome).map(({ id }) => id));
  const open = ids.filter((id) => !ended.has(id));
  mendIndex(shelf, open, ended);
  return commands;
}

export function addressesOn(shelves: Shelf[], unreadable: Unreadable[]): CommandAddress[] {
  return shelves.flatMap((shelf) => idsOn(shelf, unreadable).map((id) => ({ shelf, id })));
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
