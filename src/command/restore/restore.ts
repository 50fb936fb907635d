import { messageOf } from "../../base/errors.ts";
import { HOUR, MINUTE } from "../../base/time.ts";
import type { Settings } from "../../config/settings.ts";
import { childEnvironment, restoredEnvironment } from "../../driver/environment.ts";
import { openWorkspace, SHORT_DEADLINE } from "../../driver/workspaces.ts";
import type { Scan } from "../../proc/marks.ts";
import { sweep } from "../../proc/sweep.ts";
import type { StoredCommand } from "../../record/reader.ts";
import { issueLabel } from "../../record/schema.ts";
import type { RunRecord } from "../../run/state.ts";
import { driveInBackground } from "../background.ts";
import { leaveForPerson } from "../close.ts";
import { ownCommand } from "../ownership.ts";
import { restorableRecord, survivors } from "./take-over.ts";

const MOST_RESTORES_WITHOUT_PROGRESS = 5;

export interface Restoration {
  id: string;
  issue: string;
  result: "restored" | "would restore" | "running" | "not restored";
  reason: string | null;
}

export interface RestoreOptions {
  settings: Settings;
  /** True if a person named the Commands, which overrides the limit on Restores without progress. */
  named: boolean;
  dryRun: boolean;
  warn(message: string): void;
  scan?: Scan;
  /** For each driver to take over, counted from its own start. */
  deadlineMs?: number;
}

interface Candidate {
  command: StoredCommand;
  record: RunRecord;
}

interface Checks {
  /** The marks that processes still carry. Undefined if the scan failed. */
  unended: Set<string> | undefined;
  sandboxReceipt: string | undefined;
}

/** Restores each Command in a process of its own. */
export async function restoreAll(commands: StoredCommand[], options: RestoreOptions): Promise<Restoration[]> {
  // While these are held no driver can run, so whatever carries an old mark is a survivor.
  using locks = new DisposableStack();
  const vetted = await Promise.all(commands.map((command) => vet(command, locks, options)));
  const records = vetted.flatMap((one) => ("record" in one ? one.record : []));
  const checks = await checkOnceForAll(records, options);
  locks.dispose();
  // Runs that were under way get the slots before those that were only queued.
  const isQueued = (one: Candidate | Restoration): boolean => "record" in one && one.record.driver.step.at === "queued";
  const restore = async (one: Candidate | Restoration): Promise<Restoration> =>
    "record" in one ? launch(one, checks, options) : one;
  const first = vetted.map((one) => (isQueued(one) ? undefined : restore(one)));
  await Promise.all(first);
  return Promise.all(vetted.map((one, at) => first[at] ?? restore(one)));
}

async function vet(
  stale: StoredCommand,
  locks: DisposableStack,
  options: RestoreOptions,
): Promise<Candidate | Restoration> {
  try {
    const command = locks.use(ownCommand(stale))?.command;
    if (!command) return outcome(stale, "running");
    const record = restorableRecord(command, options.settings);
    if (!options.named && record.driver.restores_without_progress >= MOST_RESTORES_WITHOUT_PROGRESS) {
      const reason = `${MOST_RESTORES_WITHOUT_PROGRESS} Restores without progress`;
      if (!options.dryRun) await leaveForPerson(command, reason, options);
      return outcome(command, "not restored", `${reason}. To try again: thirdshift restore ${command.id}`);
    }
    if (!options.named && isBackingOff(record)) {
      const reason = `${record.suspended?.reason} Then: thirdshift restore ${command.id}`;
      return outcome(command, "not restored", reason);
    }
    return options.dryRun ? outcome(command, "would restore") : { command, record };
  } catch (error) {
    return outcome(stale, "not restored", messageOf(error));
  }
}

/** What would cost each driver as much as it costs here. If a check fails, each makes its own, and says what is wrong. */
async function checkOnceForAll(records: RunRecord[], { scan, settings }: RestoreOptions): Promise<Checks> {
  const marks = records.map(({ driver }) => driver.mark);
  const [sandboxReceipt, unended] = await Promise.all([
    tryFirstSandbox(records, settings).catch(() => undefined),
    marks.length > 0 ? sweep(marks, scan).catch(() => undefined) : undefined,
  ]);
  return { unended, sandboxReceipt };
}

/** A host's Runs mostly have the same. One that has another is still tried by its driver. */
async function tryFirstSandbox(records: RunRecord[], settings: Settings): Promise<string | undefined> {
  const [first, second] = records.filter(({ driver }) => driver.options.sandbox.enabled);
  if (!first || !second) return undefined;
  const { options, branch, executable } = first.driver;
  const context = { env: childEnvironment(crypto.randomUUID()), signal: AbortSignal.timeout(SHORT_DEADLINE) };
  const place = { host: options.github_host, repository: first.repository };
  const workspace = await openWorkspace(context, { place, branch, settings, options, executable });
  return workspace.git.context.launcher.try();
}

/** The service asks every minute, and each try at a login that has expired costs a launch. */
function isBackingOff({ suspended, driver }: RunRecord): boolean {
  if (!suspended?.needs_person || driver.logged_out < 2) return false;
  const pause = Math.min(2 ** (driver.logged_out - 1) * MINUTE, HOUR);
  // Either way, because the clock may have been set back.
  return Math.abs(Date.now() - Date.parse(suspended.at)) < pause;
}

async function launch(
  { command, record }: Candidate,
  { unended, sandboxReceipt }: Checks,
  { deadlineMs = MINUTE }: RestoreOptions,
): Promise<Restoration> {
  const { mark, environment } = record.driver;
  if (unended?.has(mark)) return outcome(command, "not restored", survivors().message);
  const restore = { repoLogs: command.repoLogs, id: command.id };
  const sweptMark = unended === undefined ? undefined : mark;
  const order = { restore, repository: record.repository, issue: record.issue.number, sweptMark, sandboxReceipt };
  const reply = await driveInBackground(order, { env: restoredEnvironment(environment), deadlineMs });
  if (reply.result === "refused") return outcome(command, "not restored", reply.reason);
  return outcome(command, reply.result === "driving" ? "restored" : "running");
}

function outcome(
  { id, record }: StoredCommand,
  result: Restoration["result"],
  reason: string | null = null,
): Restoration {
  return { id, issue: issueLabel(record), result, reason };
}
