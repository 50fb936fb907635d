import { SECOND } from "../base/time.ts";
import { sleep } from "../base/wait.ts";
import { type Scan, scan as scanHost } from "./marks.ts";
import { nameOf } from "./procfs.ts";

const TIME_TO_EXIT = 2 * SECOND;
const MOST_ROUNDS = 5;

/**
 * Ends every process that carries one of the marks: SIGTERM, then SIGKILL after 2 s. With nothing to end, that is one
 * scan for any number of marks. Returns the marks of processes that could not be ended.
 */
export async function sweep(marks: string[], scan: Scan = scanHost): Promise<Set<string>> {
  const marked = async (pids?: number[]): Promise<Map<number, string>> =>
    new Map([...(await scan(pids))].filter(([pid, mark]) => marks.includes(mark) && pid !== process.pid));

  // A process can fork while it is being ended, so look again until a scan finds none.
  for (let round = 0; ; round++) {
    const found = await marked();
    if (found.size === 0 || round === MOST_ROUNDS) return new Set(found.values());
    // The scan may have been slow. Checking again just before the signal spares a stranger with a reused pid.
    let left = await marked([...found.keys()]);
    for (const pid of left.keys()) {
      if (round > 0) signal(pid, "SIGKILL");
      // bwrap passes no signal on, and its own end would take all that is in it with no time to exit.
      else if (nameOf(pid) !== "bwrap") signal(pid, "SIGTERM");
    }
    const deadline = performance.now() + TIME_TO_EXIT;
    while (left.size > 0 && performance.now() < deadline) {
      await sleep(10);
      left = await marked([...left.keys()]);
    }
  }
}

/** False if the process has just ended by itself, or is another user's. */
export function signal(pid: number, name: NodeJS.Signals): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}
