// What Pickup keeps of one repository from pass to pass. Losing it costs some quota, and the time of a lease.

import * as v from "valibot";
import { Transient } from "../../base/errors.ts";
import { readJsonIfValid, replaceFile } from "../../base/files.ts";
import { MINUTE } from "../../base/time.ts";
import { pickupPath } from "../../config/paths.ts";
import { Moment, msSince, thisMoment } from "../../proc/uptime.ts";
import { repositoriesIn } from "../../record/layout.ts";

/** A Run that was refused is tried again after this long, or once its cause has changed. */
const REFUSAL_STANDS = 15 * MINUTE;

const text = v.string();
const number = v.number();

const LastTended = v.object({
  /** When its Ledger was last written. */
  written: number,
  pulse: text,
  has_conflict: v.boolean(),
  at: Moment,
  /** How many looks in a row GitHub has left in doubt. */
  doubts: number,
  /** Stands for the need that the last Run was started for. */
  tried: v.nullable(text),
  refusal: v.nullable(text),
  /** For one that is closed, and may be reopened: when to stop asking, in epoch milliseconds. */
  asked_until: v.nullable(number),
});
export type LastTended = v.InferOutput<typeof LastTended>;

/** Each is by issue. */
const Kept = v.object({
  tended: v.record(text, LastTended),
  unchanged: v.record(text, v.object({ what: text, since: Moment })),
  refusals: v.record(text, v.object({ key: text, reason: text, at: Moment, ms: number })),
});
type Kept = v.InferOutput<typeof Kept>;
type Subject = number | "repository" | "rate limit";

export class Memory {
  tended: Kept["tended"];
  readonly #unchangedBefore: Kept["unchanged"];
  #unchanged: Kept["unchanged"] = {};
  readonly #refusals: Kept["refusals"];
  readonly #path: string;
  readonly #asRead: string;

  constructor(repository: string) {
    this.#path = pickupPath("repositories", repository.toLowerCase());
    const kept = readJsonIfValid(this.#path, Kept) ?? { tended: {}, unchanged: {}, refusals: {} };
    const standing = Object.entries(kept.refusals).filter(([, { at, ms }]) => (msSince(at) ?? Infinity) < ms);
    this.#asRead = JSON.stringify(kept);
    this.tended = kept.tended;
    this.#unchangedBefore = kept.unchanged;
    this.#refusals = Object.fromEntries(standing);
  }

  /** For how long each pass has found the same thing. One that doesn't get to look starts the count again. */
  unchangedFor(issue: number, what: string): number {
    const earlier = this.#unchangedBefore[issue];
    const since = earlier?.what === what && msSince(earlier.since) !== undefined ? earlier.since : thisMoment();
    this.#unchanged[issue] = { what, since };
    return msSince(since) ?? 0;
  }

  /** An outage expires nobody. */
  noteOutage(error: unknown): void {
    this.#unchanged = {};
    if (error instanceof Transient && error.retryInMs)
      this.noteRefusal("rate limit", "", error.message, error.retryInMs);
  }

  refusalOf(subject: Subject, key = ""): string | undefined {
    return this.#refusals[subject]?.key === key ? this.#refusals[subject].reason : undefined;
  }

  noteRefusal(subject: Subject, key: string, reason: string, ms = REFUSAL_STANDS): void {
    this.#refusals[subject] = { key, reason, at: thisMoment(), ms };
  }

  async save(): Promise<void> {
    const now = JSON.stringify({ tended: this.tended, unchanged: this.#unchanged, refusals: this.#refusals });
    if (now !== this.#asRead) await replaceFile(this.#path, now);
  }
}

export async function forgetRefusals(): Promise<void> {
  for (const repository of repositoriesIn(pickupPath("repositories"), [])) {
    const path = pickupPath("repositories", repository);
    const kept = readJsonIfValid(path, Kept);
    const tended = Object.fromEntries(Object.entries(kept?.tended ?? {}).filter(([, { refusal }]) => !refusal));
    if (kept) await replaceFile(path, JSON.stringify({ ...kept, tended, refusals: {} }));
  }
}
