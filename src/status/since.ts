import { DAY, HOUR, MINUTE, SECOND } from "../base/time.ts";
import type { Command } from "./schema.ts";

const UNITS: [RegExp, number][] = [
  [/^(s|secs?|seconds?)$/, SECOND],
  [/^(m|mins?|minutes?)$/, MINUTE],
  [/^(h|hrs?|hours?)$/, HOUR],
  [/^(d|days?)$/, DAY],
  [/^(w|weeks?)$/, 7 * DAY],
];

/** An age such as `12h`, `today`, `yesterday`, or an ISO date or time, which is local unless it names a zone. */
export function parseSince(typed: string, now: number = Date.now()): number | undefined {
  const text = typed.trim().toLowerCase();
  if (text === "today" || text === "yesterday") {
    return new Date(text === "today" ? now : now - DAY).setHours(0, 0, 0, 0);
  }

  const [, amount, unit = ""] = /^(\d*\.?\d+) ?([a-z]+)(?: ago)?$/.exec(text) ?? [];
  const length = UNITS.find(([spelling]) => spelling.test(unit))?.[1];
  if (length) return Math.max(0, now - Number(amount) * length);

  const [, date, time = "00:00"] = /^(\d{4}-\d\d-\d\d)(?:[t ](\d\d:\d\d\S*))?$/.exec(text) ?? [];
  const parsed = date ? Date.parse(`${date}T${time.toUpperCase()}`) : Number.NaN;
  // Date.parse takes 31 February for a day in March.
  return Number.isNaN(parsed) || new Date(`${date}`).toJSON()?.slice(0, 10) !== date ? undefined : parsed;
}

/** For an open Command. One that died long ago is no part of last night's cost. */
export function wasAtWork({ state, stage, activity, started_at }: Command, since: number): boolean {
  return state !== "died" || [activity?.at, stage?.began_at, started_at].some((at) => Date.parse(at ?? "") >= since);
}
