import { existsSync } from "node:fs";
import * as v from "valibot";
import { Failure, Unavailable } from "../../base/errors.ts";
import { timestamp } from "../../base/time.ts";
import { isOfThisHome } from "../../config/home-id.ts";
import type { Settings } from "../../config/settings.ts";
import type { Driver } from "../../driver/driver.ts";
import { restoredEnvironment } from "../../driver/environment.ts";
import { readRepository } from "../../github/repository.ts";
import { ADAPTERS } from "../../harness/adapters.ts";
import { sweep } from "../../proc/sweep.ts";
import type { StoredCommand } from "../../record/reader.ts";
import { isKnownStage } from "../../record/schema.ts";
import { Run } from "../../run/run.ts";
import { RunRecord } from "../../run/state.ts";
import { describe } from "../../status/report.ts";
import { ownAcrossRenames } from "../ownership.ts";
import { findHarness } from "../start/requirements.ts";

/**
 * Makes this process the driver of a Command that died. The caller holds the issue's lock and read the record after
 * taking it. Until all that the Run needs is at hand the record is untouched, so a failed attempt doesn't count.
 */
export async function takeOver(
  driver: Driver,
  settings: Settings,
  command: StoredCommand,
  sweptMark: string | undefined,
): Promise<Run> {
  const record = restorableRecord(command);
  const state = record.driver;
  if (state.mark !== sweptMark && (await sweep([state.mark])).size > 0) throw survivors();

  for (const [name, value] of Object.entries(restoredEnvironment(state.environment))) {
    if (value === undefined) delete process.env[name];
    else process.env[name] = value;
  }
  if (!state.ending && !existsSync(state.executable)) state.executable = findHarness(ADAPTERS[state.options.harness]);
  const client = await driver.connect(state.options);
  const repository = await driver.outlast(() => readRepository(client, record.repository));
  driver.keep(ownAcrossRenames(repository, record.issue.number));

  const reason = describe([command])[0]?.state_reason ?? null;
  const run = new Run({ driver, settings, client, repository }, { shelf: command.shelf, id: command.id }, record);
  run.restored = true;
  record.restores.push({ at: timestamp(), stage: run.stage, reason });
  state.restores_without_progress = record.suspended?.needs_person ? 1 : state.restores_without_progress + 1;
  record.suspended = null;
  record.waiting = null;
  record.activity = null;
  run.log.info(`Restored Command ${command.id} at ${run.stage}${reason ? ` (${reason})` : ""}`);
  await run.save();
  return run;
}

export function restorableRecord({ id, record, raw }: StoredCommand): RunRecord {
  if (record.outcome) throw new Failure(`it has ended: ${record.outcome}`);
  if (!isOfThisHome(record)) {
    throw new Failure(`it belongs to another home, on ${record.hostname}. Restore it there.`);
  }
  const stage = record.stages.at(-1)?.name;
  if (stage && !isKnownStage(stage)) {
    throw new Failure(`it is at the stage "${stage}", which this release doesn't know. Upgrade thirdshift.`);
  }
  const parsed = v.safeParse(RunRecord, raw, { abortEarly: true });
  if (parsed.success) return parsed.output;
  const field = v.getDotPath(parsed.issues[0]);
  throw new Failure(`its record lacks what a Restore needs (${field}). Close it with: thirdshift stop ${id}`);
}

export function survivors(): Failure {
  return new Unavailable("processes of its old Session are still running and can't be ended. Try again later.");
}
