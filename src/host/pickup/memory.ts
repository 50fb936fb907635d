// What Pickup keeps of one repository from pass to pass. Losing it costs some quota, and the time of a lease.

import * as v from "valibot";
import { readJsonIfValid, replaceFile } from "../../base/files.ts";
import { MINUTE } from "../../base/time.ts";
import { pickupPath } from "../../config/paths.ts";
import { Moment, msSince, thisMoment } from "../../proc/uptime.ts";
import { allShelves } from "../../record/layout.ts";

/** A Run that was refused is tried again after this long, or once its cause has changed. */
const REFUSAL_STANDS = 15 * MINUTE;

const text = v.string();

const Look = v.object({
  /** When its Ledger was last written. */
  written: v.number(),
  pulse: text,
  has_conflict: v.boolean(),
  at: Moment,
  /** How many looks in a row GitHub has left in doubt. */
  doubts: v.number(),
  /** The key of the need that the last Run was started for. */
  tried: v.nullable(text),
  is_over: v.boolean(),
});
export type LastLook = v.InferOutput<typeof Look>;

/** Each is by issue. */
const Kept = v.object({
  looks: v.record(text, Look),
  sightings: v.record(text, v.object({ of: text, since: Moment })),
  refusals: v.record(text, v.object({ key: text, reason: text, at: Moment })),
});
type Kept = v.InferOutput<typeof Kept>;

export class Memory {
  looks: Kept["looks"];
  readonly #sightings: Kept["sightings"];
  readonly #seenNow: Kept["sightings"] = {};
  readonly #refusals: Kept["refusals"];
  readonly #path: string;
  readonly #asRead: string;

  constructor(repository: string) {
    this.#path = pickupPath("repositories", repository.toLowerCase());
    const kept = readJsonIfValid(this.#path, Kept) ?? { looks: {}, sightings: {}, refusals: {} };
    this.#asRead = JSON.stringify(kept);
    this.looks = kept.looks;
    this.#sightings = kept.sightings;
    this.#refusals = Object.fromEntries(
      Object.entries(kept.refusals).filter(([, { at }]) => (msSince(at) ?? Infinity) < REFUSAL_STANDS),
    );
  }

  /** For how long each pass has found the same thing. One that doesn't get to look starts the count again. */
  seenFor(issue: number, what: string): number {
    const earlier = this.#sightings[issue];
    const since = earlier?.of === what && msSince(earlier.since) !== undefined ? earlier.since : thisMoment();
    this.#seenNow[issue] = { of: what, since };
    return msSince(since) ?? 0;
  }

  refusalOf(subject: number | "repository", key: string): string | undefined {
    return this.#refusals[subject]?.key === key ? this.#refusals[subject].reason : undefined;
  }

  noteRefusal(subject: number | "repository", key: string, reason: string): void {
    this.#refusals[subject] = { key, reason, at: thisMoment() };
  }

  async save(): Promise<void> {
    const now = JSON.stringify({ looks: this.looks, sightings: this.#seenNow, refusals: this.#refusals });
    if (now !== this.#asRead) await replaceFile(this.#path, now);
  }
}

export async function forgetRefusals(): Promise<void> {
  for (const { repository } of allShelves(pickupPath("repositories"), [])) {
    const path = pickupPath("repositories", repository);
    const kept = readJsonIfValid(path, Kept);
    if (kept) await replaceFile(path, JSON.stringify({ ...kept, refusals: {} }));
  }
}
