import { hostname } from "node:os";
import { Failure } from "../base/errors.ts";
import { MINUTE } from "../base/time.ts";
import { sleep } from "../base/wait.ts";
import { Entries } from "../claim/entries.ts";
import { closeDied } from "../command/close.ts";
import type { Listeners } from "../command/notify.ts";
import { ownCommand } from "../command/ownership.ts";
import { isOfThisHome } from "../config/home-id.ts";
import { probe } from "../proc/liveness.ts";
import { signal } from "../proc/sweep.ts";
import { readCommand, type StoredCommand } from "../record/reader.ts";
import type { CommandRecord } from "../record/schema.ts";

const POLL = 10;
const LOCK_PATIENCE = 500;
/** A Restore holds the issue's lock for up to this long before the record names its process. */
const TAKE_OVER_TIME = 2 * MINUTE;

/** Ends a Command, and returns its record once it has ended. Needs no network. */
export async function stopCommand(found: StoredCommand, listeners: Listeners): Promise<CommandRecord> {
  const deadline = performance.now() + TAKE_OVER_TIME;
  let wasLive = false;
  for (let command = found; ; command = readCommand(command) ?? command) {
    const { record } = command;
    if (
      record.outcome &&
      wasLive &&
      new Entries(record.repository).read(record.issue.number)?.claim.state === "ended"
    ) {
      listeners.warn("could not end the Claim, which Pickup will try again");
    }
    if (record.outcome) return record;
    const state = stateOf(record);
    if (state === "live") {
      wasLive = true;
      await interrupt(record);
      continue;
    }
    if (!isOfThisHome(record)) {
      throw new Failure(`${found.id} belongs to another home, on ${record.hostname}. Stop it there.`);
    }

    // Without a home's id, no driver of this Command would hold the lock, so a free one proves nothing.
    const lockDecides = record.home_id !== undefined || state === "died";
    const closed = lockDecides ? await closeUnderLock(command, listeners) : "locked";
    if (closed === "locked" && (state === "unknown" || performance.now() > deadline)) {
      throw new Failure(
        `${found.id} may have a driver that can't be verified from here. Stop it where it was started.`,
      );
    }
  }
}

/** In this home, a start time that matches identifies the driver even if the host has been renamed since. */
function stateOf(record: CommandRecord): "live" | "died" | "unknown" {
  const renamed = record.home_id !== undefined && isOfThisHome(record);
  return probe([renamed ? { ...record, hostname: hostname() } : record])[0]?.state ?? "unknown";
}

/** The probe has just matched the pid's start time, so this is the driver and not a stranger. */
async function interrupt(record: CommandRecord): Promise<void> {
  if (!signal(record.process_id, "SIGINT") && stateOf(record) === "live") {
    throw new Failure("It runs as another user. Stop it as that user.");
  }
  // A driver that was suspended with Ctrl-Z can't act on the signal until it runs again.
  signal(record.process_id, "SIGCONT");
  while (stateOf(record) === "live") await sleep(POLL);
}

async function closeUnderLock(stale: StoredCommand, listeners: Listeners): Promise<"closed" | "locked" | "changed"> {
  using owned = ownCommand(stale, LOCK_PATIENCE);
  const command = owned?.command ?? readCommand(stale) ?? stale;
  if (command.record.outcome || command.record.process_id !== stale.record.process_id) return "changed";
  if (!owned) return "locked";
  await closeDied(command, listeners);
  return "closed";
}
