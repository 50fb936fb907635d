// When Pickup takes and tends nothing: a person has said so, the day's budget is spent, or this host has trouble.
import { existsSync, rmSync, statSync, writeFileSync } from "node:fs";
import * as v from "valibot";
import { hasCode, NotTheIssuesFault, TokenRejected, Transient, Unavailable } from "../base/errors.ts";
import { keepIfPossible, makeFolder, PRIVATE_FILE, readJsonIfValid, replaceFile } from "../base/files.ts";
import { DAY, MINUTE, SECOND } from "../base/time.ts";
import { pickupPath } from "../config/paths.ts";
import type { Settings } from "../config/settings.ts";
import type { CommandRecord } from "../record/schema.ts";
import { overrunOfDay } from "../session/budget.ts";

const FIRST_PAUSE = 15 * MINUTE;
const LONGEST_PAUSE = DAY;

const Trouble = v.object({
  reason: v.string(),
  since: v.number(),
  ms: v.number(),
  /** The kinds of Run that have met it, each with its own reason. */
  met_by: v.record(v.string(), v.string()),
  /** True once another kind has worked, so that only those wait. */
  is_narrow: v.boolean(),
});
export type Trouble = v.InferOutput<typeof Trouble>;

/** Runs of one kind need the same programs and the same login. */
export function kindOfRun({ repository, harness }: { repository: string; harness: string }): string {
  return `${harness} in ${repository.toLowerCase()}`;
}

export function whyPickupIsPaused({ budget }: Settings): string | undefined {
  if (isPausedByPerson()) return "a person has paused it. To go on: thirdshift pickup --unpause";
  const trouble = readTrouble();
  if (trouble && !trouble.is_narrow && !isTimeToTry(trouble)) return pauseInWords(trouble);
  return overrunOfDay(budget)?.reason;
}

export function pauseInWords({ reason: latest, met_by, since, ms }: Trouble, kind = ""): string {
  const reason = met_by[kind] ?? latest;
  const time = new Date(since + ms).toTimeString().slice(0, 5);
  return `${reason.replace(/\.?$/, ".")} It tries again at ${time}, or after: thirdshift pickup --unpause`;
}

export function isPausedByPerson(): boolean {
  return existsSync(pickupPath("paused"));
}

export function pauseByPerson(): Promise<void> {
  return replaceFile(pickupPath("paused"), "");
}

/** Whoever asks has seen to any trouble too. */
export function unpause(): void {
  for (const name of ["paused", "trouble"]) rmSync(pickupPath(name), { force: true });
}

/** It would fail every issue alike. */
export function isHostTrouble(error: unknown): boolean {
  const isGitHubs = error instanceof Transient || error instanceof TokenRejected;
  return error instanceof NotTheIssuesFault || (error instanceof Unavailable && !isGitHubs);
}

/** True for the one that began the pause, which tells a person. */
export function pauseForTrouble(reason: string, kind: string): boolean {
  const earlier = readTrouble();
  const met_by = { ...earlier?.met_by, [kind]: reason };
  if (earlier?.is_narrow && !earlier.met_by[kind]) rmSync(pickupPath("trouble"), { force: true });
  else if (earlier) writeTrouble({ ...earlier, reason, met_by });
  const trouble: Trouble = { reason, since: Date.now(), ms: FIRST_PAUSE, met_by, is_narrow: false };
  try {
    makeFolder(pickupPath());
    writeFileSync(pickupPath("trouble"), JSON.stringify(trouble), { flag: "wx", mode: PRIVATE_FILE });
    return true;
  } catch (error) {
    return !hasCode(error, "EEXIST");
  }
}

export function readTrouble(): Trouble | undefined {
  const since = statSync(pickupPath("trouble"), { throwIfNoEntry: false })?.mtimeMs;
  if (since === undefined) return undefined;
  // On a full disk the file is made, but stays empty.
  const fullDisk = { reason: "The disk is full.", since, ms: FIRST_PAUSE, met_by: {}, is_narrow: false };
  return readJsonIfValid(pickupPath("trouble"), Trouble) ?? fullDisk;
}

/** A clock that has been set back must not make the pause longer. */
export function isTimeToTry({ since, ms }: Trouble): boolean {
  return Date.now() >= since + ms || Date.now() < since - SECOND;
}

/** The next pause, twice as long, begins with the try. */
export function noteTry(trouble: Trouble): void {
  writeTrouble({ ...trouble, since: Date.now(), ms: Math.min(2 * trouble.ms, LONGEST_PAUSE) });
}

export function writeTrouble(trouble: Trouble): void {
  keepIfPossible(pickupPath("trouble"), JSON.stringify(trouble));
}

/** For a Run that has got to work. One that began before the trouble proves nothing. */
export function noteThatItWorks(run: Pick<CommandRecord, "repository" | "harness" | "started_at">): void {
  const trouble = readTrouble();
  if (!trouble || trouble.since > Date.parse(run.started_at)) return;
  const kinds = Object.keys(trouble.met_by);
  if (kinds.length > 0 && !kinds.includes(kindOfRun(run))) writeTrouble({ ...trouble, is_narrow: true });
  else rmSync(pickupPath("trouble"), { force: true });
}
