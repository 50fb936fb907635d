// The driver's own reads and writes in folders that an agent can write. None of them follows a link.

import { closeSync, constants, fstatSync, lstatSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { hasCode } from "../base/errors.ts";
import { makeFolder, PRIVATE_FILE, writeThenRename } from "../base/files.ts";

const LARGEST_READ = 256 * 1024;

/** Whether `root/relative` is reached without a link. That stays so only while no agent is at work in `root`. */
export function isPlainPath(root: string, relative: string): boolean {
  const steps = relative.split("/").map((_name, index, names) => join(root, ...names.slice(0, index + 1)));
  try {
    return !steps.some((path) => lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink());
  } catch {
    return false;
  }
}

/** Undefined for anything but a small, regular file. The caller vouches for the folder. */
export function readPlainFile(path: string, largest: number = LARGEST_READ): string | undefined {
  let file: number;
  try {
    // Without O_NONBLOCK, opening a named pipe would wait for ever.
    file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR", "ELOOP", "EACCES", "ENXIO")) return undefined;
    throw error;
  }
  try {
    const stats = fstatSync(file);
    return stats.isFile() && stats.size <= largest ? readFileSync(file, "utf8") : undefined;
  } finally {
    closeSync(file);
  }
}

/** Replaces whatever is at the path, a link included. The caller vouches for the folder. */
export function writePlainFile(path: string, text: string): void {
  makeFolder(dirname(path));
  if (lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) rmSync(path, { recursive: true });
  const write = (temporary: string): void =>
    writeFileSync(temporary, text, { flag: "wx", mode: PRIVATE_FILE, flush: true });
  // Among its refs, git takes any other leftover for a broken one.
  writeThenRename(path, write, `${path}.${crypto.randomUUID()}.lock`);
}
