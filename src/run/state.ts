import * as v from "valibot";
import { Options } from "../driver/options.ts";
import { OUTCOMES, publicFields, type StageName, Usage } from "../record/schema.ts";

const text = v.string();
const maybeText = v.nullable(text);
const number = v.number();
const flag = v.boolean();

/** The Session under way, which is the last of the record's `sessions`. */
const OpenSession = v.object({
  stage: v.picklist(["implement", "Repair", "Security review"]),
  /** The tip of the Issue branch when it began. */
  began_on: text,
  launched: flag,
  previous_conversation: maybeText,
  /** The running totals that the conversation last reported. */
  reported: Usage,
  /** What to tell the agent at its next launch. Kept until it has been heard. */
  resume_reason: maybeText,
  /** Loose ends that it has been told of. Each is raised once. */
  told: v.array(text),
  /** Usage limits or overloads in a row, which set the pace of retries. */
  setbacks: v.nullable(v.object({ kind: text, count: number })),
  wait: v.nullable(v.object({ reason: text, until: text })),
  denied: flag,
  /** The agent's last words, once it has finished. */
  result: maybeText,
});
export type OpenSession = v.InferOutput<typeof OpenSession>;

const RepairNeed = v.variant("cause", [
  v.object({ cause: v.literal("red CI"), commit: text, failing: v.array(text) }),
  v.object({ cause: v.literal("conflict"), commit: text, name: text }),
]);
export type RepairNeed = v.InferOutput<typeof RepairNeed>;

const Ending = v.object({ outcome: v.picklist(OUTCOMES), cause: maybeText });
export type Ending = v.InferOutput<typeof Ending>;

/** What a stage returns: the stage to enter, or how the Run ends. */
export type Next = Exclude<StageName, "cleanup"> | Ending;

/** The record's private part: all that a Restore needs beyond the public fields, git and GitHub. No secrets. */
const DriverState = v.object({
  options: Options,
  executable: text,
  environment: v.record(text, maybeText),
  identity: v.object({ name: text, email: text }),
  mark: text,
  branch: text,
  pull_number: v.nullable(number),
  /** The commit on GitHub whose CI counts. */
  head: maybeText,
  summary: text,
  session: v.nullable(OpenSession),
  repair: v.nullable(RepairNeed),
  repairs: number,
  /** The commit whose failed jobs have had their one re-run. */
  rerun: v.nullable(
    v.object({
      commit: text,
      failing: v.array(text),
      runs: v.array(v.object({ id: number, attempt: number })),
      asked: flag,
    }),
  ),
  /** The commit on which thirdshift did something that may start its checks anew. */
  checks_restarted_on: maybeText,
  /** The last commit that a Security review has seen, or that only merges others' commits into one. */
  reviewed: maybeText,
  /** Why the merge must be left to a person. */
  holds: v.array(text),
  enqueued: maybeText,
  restores_without_progress: number,
  /** Decided, but not yet the outcome: what follows from it may still have to be done. */
  ending: v.nullable(Ending),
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
