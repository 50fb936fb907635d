// The ways in which a Command loses its driver: with an outcome, or left for a Restore or a person.
import * as v from "valibot";
import { Failure } from "../base/errors.ts";
import { shellQuote } from "../base/text.ts";
import { timestamp } from "../base/time.ts";
import { sweep } from "../proc/sweep.ts";
import { commandLogPath } from "../record/layout.ts";
import type { StoredCommand } from "../record/reader.ts";
import { Recorder } from "../record/recorder.ts";
import { type CommandRecord, currentStage, stoppedShort } from "../record/schema.ts";
import type { Run } from "../run/run.ts";
import { type Ending, RunRecord } from "../run/state.ts";
import { type Listeners, notify } from "./notify.ts";

/** Writes the outcome, and says how the Run ended and what to do next. */
export async function conclude(run: Run, ending: Ending): Promise<void> {
  const { record, log } = run;
  const carryOn = carryOnCommand(record.issue.url, run.options.flags);
  record.next_step = stoppedShort(ending) ? carryOn : null;
  record.activity = null;
  record.waiting = null;

  // Said first, so that whoever follows the log until the outcome has all of it.
  log.info(headline(run, ending));
  if (stoppedShort(ending)) {
    log.info(`Command log: ${commandLogPath(run.address)}`);
    log.info(`Carry on with: ${carryOn}`);
  }
  if (record.pull_request) log.result(record.pull_request);

  Object.assign(record, ending, { ended_at: timestamp() });
  await run.save();
  // The issue is free from the moment of its outcome, however long the hook takes.
  run.driver[Symbol.dispose]();
  await notify(run.address, record, { settings: run.settings, warn: (message) => log.warn(message) });
}

/** Leaves the Command with no outcome, for a Restore to carry on. */
export async function suspend(run: Run, reason: string, attempt: "counts" | "doesn't count"): Promise<void> {
  const { record, state, log } = run;
  if (attempt === "doesn't count" && state.restores_without_progress > 0) {
    state.restores_without_progress--;
    record.restores.pop();
  }
  record.suspended = { reason, at: timestamp(), needs_person: false };
  await run.save();
  log.info(`Left at ${run.stage}: ${reason}`);
  log.info(`Carry on with: thirdshift restore ${run.address.id}`);
  if (record.pull_request) log.result(record.pull_request);
}

/** Writes the outcome of a Command that died, and leaves its work where it is. The caller owns its issue. */
export async function closeDied(command: StoredCommand, listeners: Listeners): Promise<void> {
  const parsed = v.safeParse(RunRecord, command.raw);
  const driver = parsed.success ? parsed.output.driver : undefined;
  if (driver) await sweep([driver.mark]);
  const cause = `died at ${currentStage(command.record)?.name ?? "its start"}, and was then stopped by a person`;
  // A Run that died while tidying up has its ending already.
  const ending = driver?.ending ?? { outcome: "interrupted", cause };
  const record: CommandRecord = {
    ...command.raw,
    ...command.record,
    ...ending,
    ended_at: timestamp(),
    suspended: command.record.suspended ?? { reason: "died", at: timestamp(), needs_person: false },
    next_step: stoppedShort(ending) ? carryOnCommand(command.record.issue.url, driver?.options.flags ?? []) : null,
    waiting: null,
    activity: null,
  };
  const saved = await new Recorder(command, record, listeners.warn).save();
  if (!saved) throw new Failure(`${command.id} could not be closed.`);
  notify(command, record, listeners);
}

/** Tells of a Command that no Restore will take unasked, once. The caller owns its issue. */
export async function leaveForPerson(
  command: StoredCommand,
  record: CommandRecord,
  reason: string,
  listeners: Listeners,
): Promise<void> {
  if (record.suspended?.needs_person) return;
  record.suspended = { reason, at: timestamp(), needs_person: true };
  await new Recorder(command, record, listeners.warn).save();
  // Not awaited: a slow hook must not hold up the issue or other Commands. The process stays until it is done.
  notify(command, record, listeners);
}

/** With every flag that the Run had: without one, the next could merge or skip a review that this one wouldn't. */
function carryOnCommand(issueUrl: string, flags: string[]): string {
  return ["thirdshift", issueUrl, ...flags].map(shellQuote).join(" ");
}

function headline(run: Run, { outcome, cause }: Ending): string {
  const because = cause ? `: ${cause}` : "";
  switch (outcome) {
    case "merged":
      return `Merged${because}`;
    case "ready for review":
      return `Ready for review${because}`;
    case "review required":
      return `Review required, not merged${because}`;
    case "needs answer":
      return `Needs an answer${because}`;
    case "failed":
      return `Failed at ${run.stage}${because}`;
    case "interrupted":
      return `Interrupted${because}`;
  }
}
