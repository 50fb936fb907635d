import { existsSync } from "node:fs";
import { Failure, messageOf, TokenRejected, Unavailable } from "../../base/errors.ts";
import { timestamp } from "../../base/time.ts";
import { isOfThisHome } from "../../config/home-id.ts";
import type { Settings } from "../../config/settings.ts";
import type { Driver } from "../../driver/driver.ts";
import { adoptEnvironment } from "../../driver/environment.ts";
import { workspaceOf } from "../../driver/workspaces.ts";
import { ADAPTERS } from "../../harness/adapters.ts";
import { remember } from "../../ledger/ledger.ts";
import { sweep } from "../../proc/sweep.ts";
import { noteCostLost } from "../../record/cost.ts";
import { sessionLogPath } from "../../record/layout.ts";
import type { StoredCommand } from "../../record/reader.ts";
import { isKnownStage } from "../../record/schema.ts";
import { Run } from "../../run/run.ts";
import type { RunRecord } from "../../run/state.ts";
import { withLiveness } from "../../status/report.ts";
import { leaveForPerson } from "../close.ts";
import { connect } from "../connect.ts";
import { isFirstFormat } from "../first-format.ts";
import { ownAcrossRenames } from "../ownership.ts";
import { claimFor } from "../start/claiming.ts";
import { type RunRequest, tightenOptions } from "../start/request.ts";
import { findHarness } from "../start/requirements.ts";
import { decidedEnding, ledgerOfCommand, runRecordOf } from "../stored.ts";

/** What a Restore of many has done once for all their drivers. */
export interface SeenTo {
  sweptMark?: string;
  sandboxReceipt?: string;
}

/**
 * Makes this process the driver of a Command that died. The caller owns the issue, and read the record
 * since. Until all that the Run needs is at hand the record is untouched, so a failed attempt doesn't count.
 */
export async function takeOver(
  driver: Driver,
  settings: Settings,
  command: StoredCommand,
  { sweptMark, sandboxReceipt, request }: SeenTo & { request?: RunRequest },
): Promise<Run> {
  const record = restorableRecord(command, settings);
  const state = record.driver;
  const ledger = ledgerOfCommand(command, record);
  const ending = decidedEnding(command, record, ledger);
  if (ending) state.step = { at: "end", ending };
  // A record that couldn't be written lags behind the Ledger.
  const isImplemented = ledger.work !== null && !ledger.unfinished && !ledger.question;
  if (state.step.at === "implement" && state.step.session && isImplemented) state.step = { at: "publish" };
  const ignored = request ? tightenOptions(state.options, request) : [];
  if (state.mark !== sweptMark && (await sweep([state.mark])).size > 0) throw survivors();

  adoptEnvironment(state.environment);
  if (!ending && !existsSync(state.executable)) state.executable = findHarness(ADAPTERS[state.options.harness]);
  const connection = await connect(driver, settings, state.options, record.repository).catch(async (error) => {
    if (error instanceof TokenRejected && !request)
      await leaveForPerson(command, error.message, { settings, warn: () => {} });
    throw error;
  });
  driver.keep(ownAcrossRenames(connection.repository, record.issue.number));
  const { options, branch, executable } = state;
  const place = { host: options.github_host, repository: record.repository, cloneUrl: connection.repository.clone_url };
  const workspace = await workspaceOf(driver, { place, branch, settings, options, executable });
  await workspace.git.context.launcher.try(sandboxReceipt).catch((error) => {
    throw new Unavailable(`${messageOf(error)} Before you change its settings, run: thirdshift stop ${command.id}`);
  });

  const reason = withLiveness([command])[0]?.state_reason ?? null;
  // Before the record, which in an earlier release's format holds what the Ledger was made from.
  if (isFirstFormat(command.raw)) await remember(ledger, {});
  const address = { repoLogs: command.repoLogs, id: command.id };
  const run = new Run(
    connection,
    address,
    record,
    ledger,
    workspace,
    claimFor(connection, record.issue.number, options),
  );
  run.restored = true;
  record.restores.push({ at: timestamp(), stage: run.stage, reason });
  state.restores_without_progress = record.suspended?.needs_person ? 1 : state.restores_without_progress + 1;
  // The home may have been moved.
  record.workspace &&= workspace.path;
  for (const session of record.sessions) session.log = sessionLogPath(address, session.kind);
  record.suspended = null;
  record.waiting = null;
  // A driver that leaves in good order has ended its launch first.
  if (record.activity) noteCostLost(record.sessions.at(-1));
  record.activity = null;
  run.log.info(`Restored Command ${command.id} at ${run.stage}${reason ? ` (${reason})` : ""}`);
  if (ignored.length > 0) {
    run.log.warn(
      `the Command keeps its options, so ${ignored.join(", ")} is ignored. To start afresh, first run: ` +
        `thirdshift stop ${command.id}`,
    );
  }
  await run.save();
  return run;
}

export function restorableRecord(command: StoredCommand, settings: Settings): RunRecord {
  const { id, record } = command;
  if (record.outcome) throw new Failure(`it has ended: ${record.outcome}`);
  if (!isOfThisHome(record)) {
    throw new Failure(`it belongs to another home, on ${record.hostname}. Restore it there.`);
  }
  const stage = record.stages.at(-1)?.name;
  if (stage && !isKnownStage(stage)) {
    throw new Failure(`it is at the stage "${stage}", which this release doesn't know. Upgrade thirdshift.`);
  }
  const stored = runRecordOf(command, settings);
  if (typeof stored === "object") return stored;
  throw new Failure(`its record lacks what a Restore needs (${stored}). Close it with: thirdshift stop ${id}`);
}

export function survivors(): Failure {
  return new Unavailable("processes of its old Session are still running and can't be ended. Try again later.");
}
