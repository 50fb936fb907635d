// A clock that all of a host's processes share, and that nobody can set.

import { readFileSync } from "node:fs";
import { uptime } from "node:os";
import * as v from "valibot";
import { SECOND } from "../base/time.ts";
import { bootId } from "./procfs.ts";

export const Moment = v.object({ boot: v.string(), ms: v.number() });
export type Moment = v.InferOutput<typeof Moment>;

export function thisMoment(): Moment {
  if (process.platform !== "linux") return { boot: "", ms: uptime() * SECOND };
  // Node's has whole seconds only.
  return { boot: bootId(), ms: Number.parseFloat(readFileSync("/proc/uptime", "latin1")) * SECOND };
}

/** Undefined after a reboot. */
export function msSince(then: Moment): number | undefined {
  const now = thisMoment();
  return now.boot === then.boot && now.ms >= then.ms ? now.ms - then.ms : undefined;
}
