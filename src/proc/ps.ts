import { SECOND } from "../base/time.ts";

const PROBE_TIMEOUT = 3 * SECOND;

/** `lstart` changes with the zone and the locale. */
export function psEnvironment(): Record<string, string> {
  return { PATH: `${process.env.PATH}:/bin:/usr/bin`, LC_ALL: "C", TZ: "UTC" };
}

/** The starts of those pids that run, from one `ps` call. Throws if the answer may be incomplete. */
export function psStarts(pids: number[]): Map<number, string> {
  // With no match ps exits 1, as it does when it fails. Asking about this process as well tells the two apart.
  const asked = [...new Set([...pids, process.pid])].join(",");
  const ps = Bun.spawnSync(["ps", "-o", "pid=", "-o", "stat=", "-o", "lstart=", "-p", asked], {
    env: psEnvironment(),
    stderr: "ignore",
    timeout: PROBE_TIMEOUT,
    killSignal: "SIGKILL",
  });
  const starts = parsePs(ps.stdout.toString());
  if (!ps.success || !starts.has(process.pid)) throw new Error("ps gave no complete answer");
  return starts;
}

export function parsePs(output: string): Map<number, string> {
  const starts = new Map<number, string>();
  for (const line of output.split("\n").filter((one) => one.trim())) {
    const [pid = "", state = "", ...start] = line.trim().split(/\s+/);
    if (!/^\d+$/.test(pid) || !/^(\S+ ){4}\d{4}$/.test(start.join(" "))) throw new Error("ps printed a broken line");
    if (!state.startsWith("Z")) starts.set(Number(pid), start.join(" "));
  }
  return starts;
}
