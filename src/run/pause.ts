// When Pickup takes and tends nothing: a person has said so, or this host has trouble of its own.
import { existsSync, rmSync, statSync, writeFileSync } from "node:fs";
import * as v from "valibot";
import { hasCode, OutOfCredit, TokenRejected, Transient, Unavailable } from "../base/errors.ts";
import { makeFolder, PRIVATE_FILE, readJsonIfValid, replaceFile } from "../base/files.ts";
import { DAY, MINUTE } from "../base/time.ts";
import { pickupPath } from "../config/paths.ts";

const FIRST_PAUSE = 15 * MINUTE;
const LONGEST_PAUSE = DAY;

/** That leaves the file empty. */
const FULL_DISK = { reason: "The disk is full.", ms: FIRST_PAUSE };

const Trouble = v.object({ reason: v.string(), since: v.number(), ms: v.number() });
type Trouble = v.InferOutput<typeof Trouble>;

export function isPausedByPerson(): boolean {
  return existsSync(pickupPath("paused"));
}

export function pauseByPerson(): Promise<void> {
  return replaceFile(pickupPath("paused"), "");
}

/** Whoever asks has seen to any trouble too. */
export function unpause(): void {
  rmSync(pickupPath("paused"), { force: true });
  endTrouble();
}

/** It would fail every issue alike. */
export function isHostsTrouble(error: unknown): boolean {
  const isGitHubs = error instanceof Transient || error instanceof TokenRejected;
  return error instanceof OutOfCredit || (error instanceof Unavailable && !isGitHubs);
}

/** True for the one that began the pause, which tells a person. */
export function pauseForTrouble(reason: string): boolean {
  const trouble: Trouble = { reason, since: Date.now(), ms: FIRST_PAUSE };
  try {
    makeFolder(pickupPath());
    writeFileSync(pickupPath("trouble"), JSON.stringify(trouble), { flag: "wx", mode: PRIVATE_FILE });
    return true;
  } catch (error) {
    return !hasCode(error, "EEXIST");
  }
}

/** `until` is in the past once it is time for a new try. */
export function readTrouble(): { reason: string; until: number } | undefined {
  const since = statSync(pickupPath("trouble"), { throwIfNoEntry: false })?.mtimeMs;
  if (since === undefined) return undefined;
  const trouble = readJsonIfValid(pickupPath("trouble"), Trouble) ?? { ...FULL_DISK, since };
  // A clock that has been set back must not make it longer.
  return { reason: trouble.reason, until: trouble.since > Date.now() ? 0 : trouble.since + trouble.ms };
}

/** The next pause, twice as long, begins with the try. An agent that gets to work ends it. Gives a way to undo this. */
export async function noteTry(): Promise<() => Promise<void>> {
  const before = readJsonIfValid(pickupPath("trouble"), Trouble) ?? { ...FULL_DISK, since: 0 };
  const write = (trouble: Trouble): Promise<void> => replaceFile(pickupPath("trouble"), JSON.stringify(trouble));
  await write({ ...before, since: Date.now(), ms: Math.min(2 * before.ms, LONGEST_PAUSE) });
  return () => write(before);
}

/** With `harnessWorksSince`, only trouble from before then: a Session that began earlier proves nothing. */
export function endTrouble(harnessWorksSince = Infinity): void {
  const since = readJsonIfValid(pickupPath("trouble"), Trouble)?.since ?? 0;
  if (since <= harnessWorksSince) rmSync(pickupPath("trouble"), { force: true });
}
