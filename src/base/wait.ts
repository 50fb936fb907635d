import { setTimeout as after } from "node:timers/promises";

/** A timer set further off than this fires at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

/** Throws the signal's own reason as soon as it aborts. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return after(bounded(ms), undefined, { signal }).catch(() => Promise.reject(signal?.reason));
}

/** The promise's value, or undefined once the time is up. The work behind it is not cancelled. */
export async function within<T>(ms: number, promise: Promise<T>): Promise<T | undefined> {
  // Not `sleep`: this runs for every git, and aborting one makes two errors with their stacks.
  const timeUp = Promise.withResolvers<undefined>();
  using _timer = setTimeout(timeUp.resolve, bounded(ms));
  return await Promise.race([promise, timeUp.promise]);
}

function bounded(ms: number): number {
  return Math.min(Math.max(ms, 0), LONGEST_TIMER);
}
