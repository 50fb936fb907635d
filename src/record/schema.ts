import * as v from "valibot";

export const RECORD_VERSION = 1;

const STAGE_NAMES = [
  "queued",
  "setup",
  "implement",
  "Resume",
  "Security review",
  "pull request",
  "CI watch",
  "Repair",
  "Revision",
  "attached",
  "Self-merge",
  "cleanup",
] as const;
export type StageName = (typeof STAGE_NAMES)[number];

export const OUTCOMES = [
  "ready for review",
  "merged",
  "review required",
  "needs answer",
  "failed",
  "interrupted",
] as const;

const text = v.string();
const maybeText = v.nullable(text);
const number = v.number();
const time = v.pipe(text, v.regex(/^\d{4}-\d\d-\d\dT\d\d:\d\d/, "Invalid time: Expected ISO 8601"));

/** A later release may add to such a list, and readers pass on what they don't know. */
export function oneOfOrNewer(known: readonly string[]): v.GenericSchema<string> {
  return v.pipe(text, v.description(`One of: ${known.join(", ")}. Later releases may add more.`));
}

export const Usage = v.object({
  input_tokens: number,
  cached_tokens: number,
  output_tokens: number,
  cost_usd: v.nullable(number),
});
export type Usage = v.InferOutput<typeof Usage>;

const Session = v.object({
  kind: text,
  log: text,
  began_at: time,
  conversation: maybeText,
  model: maybeText,
  resumes: number,
  active_seconds: number,
  usage: Usage,
  unreported_cost: v.optional(oneOfOrNewer(["so far", "for good"])),
});
export type Session = v.InferOutput<typeof Session>;

/** The record's public fields: what `status --json` passes on. */
export const publicFields = {
  version: v.literal(RECORD_VERSION),
  kind: text,
  repository: text,
  issue: v.object({ number, url: text, title: text }),
  hostname: text,
  process_id: v.pipe(number, v.integer(), v.minValue(1)),
  process_start: text,
  harness: text,
  model: maybeText,
  effort: maybeText,
  started_at: time,
  stages: v.array(v.object({ name: text, began_at: time, session_log: maybeText, purpose: v.optional(text) })),
  session_log: maybeText,
  ended_at: v.nullable(time),
  outcome: v.nullable(oneOfOrNewer(OUTCOMES)),
  cause: maybeText,
  issue_branch: maybeText,
  pull_request: maybeText,

  // A record without the fields below is whole, so readers may not count on them.
  home_id: v.optional(text),
  pid_namespace: v.optional(maybeText),
  base_branch: v.optional(text),
  workspace: v.optional(maybeText),
  sessions: v.optional(v.array(Session)),
  /** Of all its Sessions. */
  usage: v.optional(Usage),
  began_for: v.optional(
    oneOfOrNewer(["a person", "message", "label", "answer", "Feedback", "conflict", "red CI", "merge", "another try"]),
  ),
  activity: v.optional(v.nullable(v.object({ text, at: time, tool_running: v.boolean() }))),
  waiting: v.optional(v.nullable(v.object({ reason: text, since: time, until: v.nullable(time) }))),
  restores: v.optional(v.array(v.object({ at: time, stage: text, reason: maybeText }))),
  /** Why the driver left without an outcome, where it had the time to say. */
  suspended: v.optional(v.nullable(v.object({ reason: text, at: time, needs_person: v.boolean() }))),
  /** Whether its Sessions run in the Sandbox. */
  confined: v.optional(v.boolean()),
  /** What the ending leaves for a person. */
  need: v.optional(v.nullable(oneOfOrNewer(["answer", "review", "failure"]))),
  branch_deleted: v.optional(v.boolean()),
  next_step: v.optional(maybeText),
  /** For a Run that fell short: the end of what failed, and the agent's last words. */
  failing_output: v.optional(maybeText),
  explanation: v.optional(maybeText),
  /** Why the merge is a person's to make, as things stood at the end. */
  holds: v.optional(v.array(v.object({ kind: text, reason: text }))),
};

export const CommandRecord = v.object(publicFields);
export type CommandRecord = v.InferOutput<typeof CommandRecord>;

export type Stage = CommandRecord["stages"][number] & { name: StageName };

/** A later release may add stages, so the current one is the last whose name is known here. */
export function currentStage(record: CommandRecord): Stage | undefined {
  return record.stages.findLast((stage): stage is Stage => isKnownStage(stage.name));
}

export function isKnownStage(name: string): name is StageName {
  return STAGE_NAMES.includes(name as StageName);
}

export function succeeded(outcome: string | null): boolean {
  return outcome === "ready for review" || outcome === "merged";
}

/** True for the outcomes that leave the work undone. */
export function stoppedShort({ outcome }: { outcome: string | null }): boolean {
  return outcome === "failed" || outcome === "interrupted";
}

const NEEDS = new Map([
  ["needs answer", "answer"],
  ["ready for review", "review"],
  ["review required", "review"],
  ["failed", "failure"],
]);

/** An interruption is mostly a person's own doing, so only the record can tell of one that isn't. */
export function needOf({ outcome, need }: Pick<CommandRecord, "outcome" | "need">): string | null {
  return outcome === null ? null : (NEEDS.get(outcome) ?? need ?? null);
}

export function issueLabel(record: CommandRecord): string {
  return `${record.repository}#${record.issue.number}`;
}
