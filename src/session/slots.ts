import { totalmem } from "node:os";
import { lockPath } from "../config/paths.ts";
import { type Lock, waitForLock } from "../proc/lock.ts";
import type { SessionHost } from "./session.ts";

const MEMORY_PER_SESSION = 2 * 1024 ** 3;
const MOST_SLOTS = 10_000;

/** Caps the Sessions of all Runs together, so that a mass Restore doesn't exhaust the host's memory. */
export async function takeSlot({ settings, driver }: Pick<SessionHost, "settings" | "driver">): Promise<Lock> {
  const memory = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  const slots = settings.host.max_sessions ?? Math.max(2, Math.floor(memory / MEMORY_PER_SESSION));
  const paths = Array.from({ length: Math.min(slots, MOST_SLOTS) }, (_, index) => lockPath(`session-${index + 1}`));
  using waiting = driver.waitingLine();
  const reason = `for a Session slot; host.max_sessions allows ${slots} at once`;
  return await waitForLock(paths, driver.signal, () => waiting.set(reason));
}
