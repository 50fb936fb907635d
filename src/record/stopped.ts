// A stop must hold even when the disk is too full for the record to say so. An empty file still fits.
import { existsSync, writeFileSync } from "node:fs";
import { PRIVATE_FILE } from "../base/files.ts";
import type { CommandAddress } from "./layout.ts";

/** False if not even that could be written. */
export function markStopped(address: CommandAddress): boolean {
  try {
    writeFileSync(stoppedPath(address), "", { mode: PRIVATE_FILE });
    return true;
  } catch {
    return false;
  }
}

export function wasStopped(address: CommandAddress): boolean {
  return existsSync(stoppedPath(address));
}

function stoppedPath({ repoLogs, id }: CommandAddress): string {
  return `${repoLogs.records}/${id}.stopped`;
}
