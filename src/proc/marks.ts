import { readdirSync, readFileSync } from "node:fs";
import { psEnvironment } from "./ps.ts";

/** In the environment of everything a driver starts. Tools leave their process group, but they keep this. */
export const MARK_VARIABLE = "THIRDSHIFT_MARK";

/** The mark of each process that has one, by pid: among the given pids, or else among all. */
export type Scan = (pids?: number[]) => Promise<Map<number, string>>;

const scanProc: Scan = async (pids) => {
  const marks = new Map<number, string>();
  for (const pid of pids ?? readdirSync("/proc").map(Number).filter(Number.isInteger)) {
    const mark = markIn(readEnvironment(pid), "\0");
    if (mark) marks.set(pid, mark);
  }
  return marks;
};

/** `flag` makes `ps` print environments. There is no time limit: a scan however slow is used when it arrives. */
export function scanPs(flag: string): Scan {
  return async (pids) => {
    const which = pids ? ["-p", [...pids, process.pid].join(",")] : ["-A"];
    const ps = Bun.spawn(["ps", flag, "-ww", ...which, "-o", "pid=", "-o", "command="], {
      env: psEnvironment(),
      stderr: "ignore",
    });
    const output = await ps.stdout.text();
    if ((await ps.exited) !== 0) throw new Error("ps could not list the processes");
    const marks = new Map<number, string>();
    for (const line of output.split("\n")) {
      const mark = markIn(line, " ");
      if (mark) marks.set(Number.parseInt(line, 10), mark);
    }
    return marks;
  };
}

export const scan: Scan = process.platform === "linux" ? scanProc : scanPs("-E");

function readEnvironment(pid: number): string {
  try {
    return readFileSync(`/proc/${pid}/environ`, "latin1");
  } catch {
    // Gone by now, or another user's: either way not ours to end.
    return "";
  }
}

function markIn(environment: string, separator: string): string | undefined {
  const prefix = `${separator}${MARK_VARIABLE}=`;
  const text = separator + environment;
  const at = text.lastIndexOf(prefix);
  return at < 0 ? undefined : text.slice(at + prefix.length).split(separator, 1)[0];
}
