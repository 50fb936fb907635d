import { hostname } from "node:os";
import { bootId, isProcStart, pidNamespace, readProcess } from "./procfs.ts";
import { psStarts } from "./ps.ts";

/** A pid alone is reused; with its start time it names one process for good. */
export interface ProcessIdentity {
  hostname: string;
  process_id: number;
  process_start: string;
  pid_namespace?: string | null;
}

export type Liveness = { state: "live" | "died" | "unknown"; reason: string | null };

export function ownIdentity(): Required<ProcessIdentity> {
  const pid = process.pid;
  const start = process.platform === "linux" ? readProcess(pid)?.start : psStarts([pid]).get(pid);
  if (start === undefined) throw new Error("can't read this process's own start time");
  return { hostname: hostname(), process_id: pid, process_start: start, pid_namespace: pidNamespace() };
}

/** Whether each process still runs. Missing evidence gives `unknown`, never `died`. */
export function probe(processes: ProcessIdentity[]): Liveness[] {
  const here = hostname();
  const needPs = processes.filter((one) => one.hostname === here && !isProcStart(one.process_start));
  const listing = needPs.length > 0 ? attempt(() => psStarts(needPs.map((one) => one.process_id))) : new Map();

  return processes.map((one) => {
    if (one.hostname !== here) return { state: "unknown", reason: `started on ${one.hostname}` };
    if (isProcStart(one.process_start)) return attempt(() => probeProc(one)) ?? PROBE_FAILED;
    return listing ? compare(one, listing.get(one.process_id)) : PROBE_FAILED;
  });
}

const PROBE_FAILED: Liveness = { state: "unknown", reason: "its process could not be checked" };

function probeProc(one: ProcessIdentity): Liveness {
  if (!one.process_start.startsWith(`${bootId()}:`)) return { state: "died", reason: "host rebooted" };
  if (one.pid_namespace && one.pid_namespace !== pidNamespace()) {
    return { state: "unknown", reason: "started in another pid namespace" };
  }
  const found = readProcess(one.process_id);
  const liveness = compare(one, found?.start);
  if (liveness.state !== "live" || !found?.isStopped) return liveness;
  return { state: "live", reason: `the driver is stopped. To let it go on: kill -CONT ${one.process_id}` };
}

function compare(one: ProcessIdentity, start: string | undefined): Liveness {
  return { state: start === one.process_start.replace(/\s+/g, " ").trim() ? "live" : "died", reason: null };
}

function attempt<T>(check: () => T): T | undefined {
  try {
    return check();
  } catch {
    return undefined;
  }
}
