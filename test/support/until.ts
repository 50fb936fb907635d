import { readdirSync, readFileSync } from "node:fs";

/** Waits for a condition, and returns its value. The limit is only there to end a test that has failed. */
export async function until<T>(condition: () => T | Promise<T>, limitMs = 60_000): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + limitMs; Date.now() < deadline; await Bun.sleep(20)) {
    const value = await condition();
    if (value) return value;
  }
  throw new Error(`never came true: ${condition}`);
}

/** A zombie doesn't run. */
export function isRunning(pid: number): boolean {
  if (process.platform === "linux") return /\) [^Z] /.test(readOrEmpty(`/proc/${pid}/stat`));
  const state = Bun.spawnSync(["ps", "-o", "stat=", "-p", String(pid)])
    .stdout.toString()
    .trim();
  return state !== "" && !state.startsWith("Z");
}

/** The processes that have this in their environment. A pid from in the Sandbox would mean nothing here. */
export function processesWith(variable: string): number[] {
  if (process.platform !== "linux") {
    const listing = Bun.spawnSync(["ps", "-E", "-ww", "-A", "-o", "pid=", "-o", "command="]).stdout.toString();
    return listing.split("\n").flatMap((line) => (line.includes(variable) ? Number.parseInt(line, 10) : []));
  }
  const pids = readdirSync("/proc").map(Number).filter(Boolean);
  return pids.filter((pid) => readOrEmpty(`/proc/${pid}/environ`).includes(variable));
}

function readOrEmpty(path: string): string {
  try {
    return readFileSync(path, "latin1");
  } catch {
    return "";
  }
}
