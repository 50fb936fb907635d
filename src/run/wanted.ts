// People can close the issue, or merge or close the pull request, whatever the Run is doing or waiting for.
import { SECOND, sleep } from "../base/time.ts";
import { readEnding } from "../pull/fate.ts";
import type { Run } from "./run.ts";

const POLLS_BETWEEN_QUESTIONS = 6;
const LONGEST_INTERVAL = 30 * SECOND;

/** Throws if GitHub says that the Run is over, which spares a Session or a push. */
export async function ensureWanted(run: Run): Promise<void> {
  const ending = await readEnding(run);
  if (ending) run.end(ending);
  run.driver.signal.throwIfAborted();
}

/** Asks in the background until disposed of. While nothing changes, that costs no quota. */
export function keepAsking(run: Run): Disposable {
  const done = new AbortController();
  const interval = Math.min(POLLS_BETWEEN_QUESTIONS * run.options.ci.poll_seconds * SECOND, LONGEST_INTERVAL);
  const ask = async (): Promise<void> => {
    for (let pause = interval; ; ) {
      await sleep(pause, done.signal);
      // Trouble that matters shows in the Run's own next call.
      pause = await ensureWanted(run).then(
        () => interval,
        (error) => Math.max(interval, error?.retryInMs ?? 0),
      );
    }
  };
  ask().catch(() => {});
  return { [Symbol.dispose]: () => done.abort() };
}
