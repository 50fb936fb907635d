import { setTimeout } from "node:timers/promises";

/** A timer set further off than this fires at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

/** Throws the signal's own reason as soon as it aborts. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  const bounded = Math.min(Math.max(ms, 0), LONGEST_TIMER);
  return setTimeout(bounded, undefined, { signal }).catch(() => Promise.reject(signal?.reason));
}

/** The promise's value, or undefined once the time is up. The work behind it is not cancelled. */
export async function within<T>(ms: number, promise: Promise<T>): Promise<T | undefined> {
  const done = new AbortController();
  try {
    return await Promise.race([promise, sleep(ms, done.signal).then(() => undefined)]);
  } finally {
    done.abort();
  }
}
