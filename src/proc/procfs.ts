import { readFileSync, readlinkSync } from "node:fs";
import { hasCode } from "../base/errors.ts";
import { unlessMissing } from "../base/files.ts";

let boot: string | undefined;
let namespace: string | undefined;

/** Tells Linux's `<boot id>:<ticks>` from the date that `ps` prints. */
export function isProcStart(start: string): boolean {
  return /^\S+:\d+$/.test(start);
}

export function bootId(): string {
  boot ??= readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim();
  return boot;
}

export function pidNamespace(): string | null {
  namespace ??= unlessMissing(() => readlinkSync("/proc/self/ns/pid"));
  return namespace ?? null;
}

/** Undefined if it has gone, or there is no /proc. */
export function nameOf(pid: number): string | undefined {
  try {
    return readFileSync(`/proc/${pid}/comm`, "utf8").trim();
  } catch {
    return undefined;
  }
}

/** The process with this pid, or undefined if none runs. Throws if that can't be told. */
export function readProcess(pid: number): { start: string; isStopped: boolean } | undefined {
  let stat: string;
  try {
    stat = readFileSync(`/proc/${pid}/stat`, "latin1");
  } catch (error) {
    // Mounted with hidepid, /proc also lacks the processes of other users.
    if (hasCode(error, "ENOENT", "ESRCH") && !exists(pid)) return undefined;
    throw error;
  }
  const { running, isStopped, ticks } = parseStat(stat);
  return running ? { start: `${bootId()}:${ticks}`, isStopped } : undefined;
}

export function parseStat(stat: string): { running: boolean; isStopped: boolean; ticks: string } {
  // The name in field 2 may hold spaces and parentheses, so count from the last `)`.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ", 21);
  const [state, ticks] = [fields[0], fields[19]];
  if (fields.length < 21 || !ticks || !/^\d+$/.test(ticks)) throw new Error("/proc gave a stat line that is cut off");
  return { running: state !== "Z" && state !== "X", isStopped: state === "T", ticks };
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return !hasCode(error, "ESRCH");
  }
}
