import { existsSync, statfsSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf, Transient, Unavailable } from "../base/errors.ts";
import { home } from "../config/paths.ts";

const MB = 1024 * 1024;
const ROOM_TO_START_MB = 200;

/** Returns the free space in MB where the folder is, or will be. */
export function checkDiskSpace(folder: string): number {
  const free = freeMb(folder);
  if (free >= ROOM_TO_START_MB) return free;
  throw new Unavailable(
    `The disk of ${folder} has ${free} MB free, and a Run needs ${ROOM_TO_START_MB} MB. ` +
      "Free some space, for example with: thirdshift prune --older-than 30",
  );
}

/** A full disk is not the failure, and other Runs give room back as they end. So a step waits for it. */
export async function needingRoom<T>(step: () => Promise<T>): Promise<T> {
  const full = (): Transient => new Transient(`the disk of ${home()} is full`);
  if (freeMb(home()) === 0) throw full();
  try {
    return await step();
  } catch (error) {
    // git doesn't always name the cause. Only its message is trusted to: others may quote an agent.
    const saysSo = /^(ENOSPC|EDQUOT)|^git \S+ failed: (?!.*remote).*(No space left|Disk quota)/.test(messageOf(error));
    throw saysSo || freeMb(home()) === 0 ? full() : error;
  }
}

function freeMb(folder: string): number {
  if (!existsSync(folder)) return freeMb(dirname(folder));
  const { bavail, bsize } = statfsSync(folder);
  return Math.floor((bavail * bsize) / MB);
}
