import { readdirSync, readFileSync } from "node:fs";
import { psEnvironment } from "./ps.ts";

/** In the environment of everything a driver starts. Tools leave their process group, but they keep this. */
export const MARK_VARIABLE = "THIRDSHIFT_MARK";

/** The mark of each process that has one, by pid: among the given pids, or else among all. */
export type Scan = (pids?: number[]) => Promise<Map<number, string>>;

/** A host that never stops starting processes must not hold a scan up. */
const MOST_LISTINGS = 10;

const scanProc: Scan = async (pids) => {
  const marks = new Map<number, string>();
  for (const pid of pids ?? everyPid()) {
    const mark = markIn(readEnvironment(pid), "\0");
    if (mark) marks.set(pid, mark);
  }
  return marks;
};

/** One that forks and ends before its turn, as a daemon does, leaves a child that only a later listing has. */
function* everyPid(): Generator<number> {
  const seen = new Set<string>();
  for (let listing = 0; listing < MOST_LISTINGS; listing++) {
    const unseen = readdirSync("/proc").filter((name) => !seen.has(name));
    if (unseen.length === 0) return;
    for (const name of unseen) seen.add(name);
    yield* unseen.map(Number).filter(Number.isInteger);
  }
}

/** `flag` makes `ps` print environments. There is no time limit: a scan however slow is used when it arrives. */
export function scanPs(flag: string): Scan {
  return async (pids) => {
    const ps = Bun.spawn(["ps", flag, "-ww", "-A", "-o", "pid=", "-o", "ppid=", "-o", "command="], {
      env: psEnvironment(),
      stderr: "ignore",
    });
    const output = await ps.stdout.text();
    if ((await ps.exited) !== 0) throw new Error("ps could not list the processes");
    const rows = [...output.matchAll(/^ *(\d+) +(\d+) (.*)/gm)];
    const table = new Map(rows.map(([, pid, parent, line = ""]) => [Number(pid), { parent: Number(parent), line }]));

    // macOS hides the environment of its own programs, shells included. Theirs is taken to be their parent's.
    const markOf = (pid: number): string | undefined => {
      const { parent = 0, line = "" } = table.get(pid) ?? {};
      return markIn(line, " ") ?? (parent > 1 && parent !== pid && !/ PATH=/.test(line) ? markOf(parent) : undefined);
    };
    const marks = new Map<number, string>();
    for (const pid of pids ?? table.keys()) {
      const mark = markOf(pid);
      if (mark) marks.set(pid, mark);
    }
    return marks;
  };
}

export const scan: Scan = process.platform === "linux" ? scanProc : scanPs("-E");

/** Linux hides the environment of a user's own process too, if it has another group or more privileges. */
export function showsEnvironment(pid: number): boolean {
  return process.platform !== "linux" || readEnvironment(pid) !== "";
}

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
