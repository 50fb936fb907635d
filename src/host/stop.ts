import { hostname } from "node:os";
import * as v from "valibot";
import { Failure } from "../base/errors.ts";
import { MINUTE, sleep, timestamp } from "../base/time.ts";
import { isOfThisHome } from "../config/home-id.ts";
import { issueLockPath } from "../config/paths.ts";
import type { Settings } from "../config/settings.ts";
import { probe } from "../proc/liveness.ts";
import { tryLock } from "../proc/lock.ts";
import { signal, sweep } from "../proc/sweep.ts";
import { readCommand, type StoredCommand } from "../record/reader.ts";
import { Recorder } from "../record/recorder.ts";
import { type CommandRecord, currentStage, stoppedShort } from "../record/schema.ts";
import { carryOnCommand } from "../run/carry-on.ts";
import { notify } from "../run/notify.ts";
import { type DriverState, RunRecord } from "../run/state.ts";

const POLL = 10;
const LOCK_PATIENCE = 500;
/** A Restore holds the issue's lock for up to this long before the record names its process. */
const TAKE_OVER_TIME = 2 * MINUTE;

type Warn = (message: string) => void;

/** Ends a Command, and returns its record once it has ended. Needs no network. */
export async function stopCommand(found: StoredCommand, settings: Settings, warn: Warn): Promise<CommandRecord> {
  const deadline = performance.now() + TAKE_OVER_TIME;
  for (let command = found; ; command = readCommand(command) ?? command) {
    const { record } = command;
    if (record.outcome) return record;
    const state = stateOf(record);
    if (state === "live") {
      await interrupt(record);
      continue;
    }
    if (!isOfThisHome(record)) {
      throw new Failure(`${found.id} belongs to another home, on ${record.hostname}. Stop it there.`);
    }

    // Without a home's id, no driver of this Command would hold the lock, so a free one proves nothing.
    const lockDecides = record.home_id !== undefined || state === "died";
    const closed = lockDecides ? await closeUnderLock(command, warn) : "locked";
    if (typeof closed === "object") await notify(settings, command, closed, warn);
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

/** Writes the outcome of a Command that has no driver, and leaves its work where it is. */
async function closeUnderLock(stale: StoredCommand, warn: Warn): Promise<CommandRecord | "locked" | "changed"> {
  using lock = tryLock(issueLockPath(stale.record.repository, stale.record.issue.number), LOCK_PATIENCE);
  const command = readCommand(stale) ?? stale;
  if (command.record.outcome || command.record.process_id !== stale.record.process_id) return "changed";
  if (!lock) return "locked";

  const parsed = v.safeParse(RunRecord, command.raw);
  const driver = parsed.success ? parsed.output.driver : undefined;
  if (driver) await sweep([driver.mark]);
  const record = { ...command.raw, ...closedRecord(command.record, driver) };
  if (!(await new Recorder(command, record, warn).save())) throw new Failure(`${stale.id} could not be closed.`);
  return record;
}

function closedRecord(record: CommandRecord, driver: DriverState | undefined): CommandRecord {
  const cause = `died at ${currentStage(record)?.name ?? "its start"}, and was then stopped by a person`;
  // A Run that died while tidying up has its ending already.
  const ending = driver?.ending ?? { outcome: "interrupted", cause };
  return {
    ...record,
    ...ending,
    ended_at: timestamp(),
    suspended: record.suspended ?? { reason: "died", at: timestamp(), needs_person: false },
    next_step: stoppedShort(ending) ? carryOnCommand(record.issue.url, driver?.options.flags ?? []) : null,
    waiting: null,
    activity: null,
  };
}
