import * as v from "valibot";
import { Options } from "../driver/options.ts";
import { Ending, RepairNeed } from "../ledger/schema.ts";
import { Tried } from "../pull/situation.ts";
import { publicFields } from "../record/schema.ts";
import { OpenSession } from "../session/session.ts";

const text = v.string();
const number = v.number();
/** Null until the step has begun it. */
const session = v.nullable(OpenSession);

/** What the Run is doing, with only the data that this needs. The record's `stages` are history, and steer nothing. */
const Step = v.variant("at", [
  /** It has no Workspace yet, and finds out what to do when its turn comes. */
  v.object({ at: v.literal("queued") }),
  v.object({ at: v.literal("implement"), session }),
  v.object({ at: v.literal("Security review"), session }),
  v.object({ at: v.literal("Repair"), need: RepairNeed, session }),
  v.object({ at: v.literal("Revision"), session }),
  v.object({ at: v.literal("publish") }),
  v.object({ at: v.literal("watch"), waited_seconds: number }),
  /** Decided, but not yet the outcome: what follows from it may still have to be done. */
  v.object({ at: v.literal("end"), ending: Ending }),
]);
export type Step = v.InferOutput<typeof Step>;

/** The record's private part: all that a Restore needs beyond the Ledger, git and GitHub. No secrets. */
const DriverState = v.object({
  options: Options,
  executable: text,
  environment: v.record(text, v.nullable(text)),
  identity: v.object({ name: text, email: text }),
  mark: text,
  branch: text,
  /** Of the issue's text that lies beside the record. */
  issue: v.object({ digest: text, updated_at: text, last_comment: number, comments_left_out: number }),
  /** The end of its output, if it failed on work that was already there. */
  setup_failure: v.nullable(text),
  /** True while it waits out another home's lease. */
  lacks_claim: v.boolean(),
  step: Step,
  tried: Tried,
  /** The last few paths that something failed for, and that the Sandbox keeps from it. */
  withheld: v.array(v.object({ path: text, setting: v.picklist(["sandbox.read", "sandbox.write"]) })),
  restores_without_progress: number,
  /** Restores in a row that found the Harness logged out. */
  logged_out: number,
});
export type DriverState = v.InferOutput<typeof DriverState>;

export const RunRecord = v.looseObject({
  ...publicFields,
  base_branch: text,
  sessions: publicFields.sessions.wrapped,
  restores: publicFields.restores.wrapped,
  driver: DriverState,
});
export type RunRecord = v.InferOutput<typeof RunRecord>;
