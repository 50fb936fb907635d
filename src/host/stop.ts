import { Failure } from "../base/errors.ts";
import { MINUTE, sleep, timestamp } from "../base/time.ts";
import { isOfThisHome } from "../config/home-id.ts";
import { issueLockPath } from "../config/paths.ts";
import type { Settings } from "../config/settings.ts";
import { field, text } from "../harness/fields.ts";
import { probe } from "../proc/liveness.ts";
import { signal, sweep } from "../proc/sweep.ts";
import { readCommand, type StoredCommand } from "../record/reader.ts";
import { type CommandRecord, currentStage, type Outcome } from "../record/schema.ts";

const POLL = 10;
const LOCK_PATIENCE = 500;
const TAKE_OVER_TIME = 2 * MINUTE;

/** Ends a Command, and returns its record once it has ended. Needs no network. */
export async function stopCommand(
  found: StoredCommand,
  settings: Settings,
  warn: (message: string) => void,
): Promise<CommandRecord> {
  for (let command = found; ; command = readCommand(command) ?? command) {
    const { record } = command;
    if (record.outcome) return record;
    if (probe([record])[0]?.state === "live") await interrupt(record);
    else if (await close(command, settings, warn)) return (readCommand(command) ?? command).record;
  }
}

/** The probe has just matched the pid's start time, so this is the driver and not a stranger. */
async function interrupt(record: CommandRecord): Promise<void> {
  try {
    process.kill(record.process_id, 0);
  } catch {
    if (probe([record])[0]?.state === "live") throw new Failure("It runs as another user. Stop it as that user.");
  }
  signal(record.process_id, "SIGINT");
  // A driver that was suspended with Ctrl-Z can't act on the signal until it runs again.
  signal(record.process_id, "SIGCONT");
  while (probe([record])[0]?.state === "live") await sleep(POLL);
}

/** Writes the outcome of a Command that has no driver, and leaves its work where it is. False to look again. */
async function close(stale: StoredCommand, settings: Settings, warn: (message: string) => void): Promise<boolean> {
  const { home_id, repository, issue, process_id } = stale.record;
  if (!isOfThisHome(stale.record)) {
    throw new Failure(`${stale.id} belongs to another home, on ${stale.record.hostname}. Stop it there.`);
  }
  const [{ tryLock }, { Recorder }, { notify }] = await Promise.all([
    import("../proc/lock.ts"),
    import("../record/recorder.ts"),
    import("../run/notify.ts"),
  ]);
  using lock = tryLock(issueLockPath(repository, issue.number), LOCK_PATIENCE);
  const command = readCommand(stale) ?? stale;
  if (command.record.outcome || command.record.process_id !== process_id) return false;
  // A Restore holds the lock for a while before the record names its process.
  if (!lock && performance.now() < TAKE_OVER_TIME && probe([command.record])[0]?.state === "died") return false;
  // Without a home's id, no driver of this Command would hold the lock, so a free one proves nothing.
  if (!lock || (!home_id && probe([command.record])[0]?.state !== "died")) {
    throw new Failure(
      `${stale.id} may have a driver whose process can't be verified from here, so none was signalled.`,
    );
  }

  const mark = text(command.raw, "driver.mark");
  if (mark) await sweep([mark]);
  const died = `died at ${currentStage(command.record)?.name ?? "its start"}, and was then stopped by a person`;
  // A Run that died while tidying up has its ending already.
  const decided = field(command.raw, "driver.ending") as { outcome: Outcome; cause: string | null } | undefined;
  const ending = decided ?? { outcome: "interrupted" as const, cause: died };
  const record = { ...(command.raw as CommandRecord), ...ending, ended_at: timestamp(), waiting: null, activity: null };
  if (!(await new Recorder(command, record, warn).save())) throw new Failure(`${stale.id} could not be closed.`);
  await notify(settings, command, record, warn);
  return true;
}
