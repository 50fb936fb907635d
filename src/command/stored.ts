// Reads what an earlier driver left: a Command's whole record, and the Ledger of its Issue branch.
import { existsSync } from "node:fs";
import * as v from "valibot";
import { readIfPresent } from "../base/files.ts";
import { ledgerPath, workspacePath } from "../config/paths.ts";
import type { Settings } from "../config/settings.ts";
import { blankLedger, parseLedger } from "../ledger/ledger.ts";
import type { Ending, Ledger } from "../ledger/schema.ts";
import type { StoredCommand } from "../record/reader.ts";
import { wasStopped } from "../record/stopped.ts";
import { RunRecord } from "../run/state.ts";
import {
  type IssueBranch,
  isFirstFormat,
  isFirstFormatLedger,
  ledgerFromFirstFormat,
  recordFromFirstFormat,
} from "./first-format.ts";

/** The record with its private part, or else the name of a field that it lacks. */
export function runRecordOf(command: StoredCommand, settings: Settings): RunRecord | string {
  const raw = isFirstFormat(command.raw) ? recordFromFirstFormat(command, settings) : command.raw;
  const parsed = v.safeParse(RunRecord, raw, { abortEarly: true });
  return parsed.success ? parsed.output : (v.getDotPath(parsed.issues[0]) ?? "driver");
}

/** Writes nothing. History is only searched where there are signs of work that no Ledger of today's tells of. */
export function readLedger(place: IssueBranch, hasOldCommand = false): Ledger {
  const { repoLogs, branch, base } = place;
  const text = readIfPresent(ledgerPath(repoLogs.repository, branch));
  if (text !== undefined && !isFirstFormatLedger(text)) return parseLedger(text, repoLogs.repository, branch);
  const hasOldWork = text !== undefined || hasOldCommand || existsSync(workspacePath(repoLogs.repository, branch));
  return hasOldWork ? ledgerFromFirstFormat(place, text ?? "") : blankLedger(repoLogs.repository, branch, base);
}

export function ledgerOfCommand({ repoLogs, raw }: StoredCommand, record: RunRecord): Ledger {
  const place = { repoLogs, issue: record.issue.number, branch: record.driver.branch, base: record.base_branch };
  return readLedger({ ...place, repoLogs: { ...repoLogs, repository: record.repository } }, isFirstFormat(raw));
}

/** The ending of a Command with no outcome, if it has one. A record that couldn't be written lags behind that. */
export function decidedEnding(
  command: StoredCommand,
  { driver }: RunRecord,
  ledger: Ledger | undefined,
): Ending | undefined {
  if (ledger?.ended?.command === command.id) return ledger.ended.ending;
  if (driver.step.at === "end") return driver.step.ending;
  return wasStopped(command) ? { outcome: "interrupted", cause: "stopped by a person" } : undefined;
}
