import * as v from "valibot";
import { HARNESS_NAMES, MERGE_METHODS } from "../config/schema.ts";
import { Labelling } from "../ledger/schema.ts";

const text = v.string();
const maybeText = v.nullable(text);
const number = v.number();
const flag = v.boolean();

/** Why Pickup may start a Run for work that this home has delivered. */
const TENDING = ["answer", "Feedback", "conflict", "red CI", "merge", "another try"] as const;
export type Tending = (typeof TENDING)[number];

export function isTending({ began_for }: Pick<Options, "began_for">): boolean {
  return TENDING.includes(began_for as Tending);
}

export function isPickups(options: Pick<Options, "began_for">): boolean {
  return options.began_for === "label" || isTending(options);
}

const cap = v.optional(number);

/** Flags and settings as they stood at the start. A Restore keeps them. */
export const Options = v.object({
  /** As the user would type them again. */
  flags: v.array(text),
  began_for: v.picklist(["a person", "message", "label", ...TENDING]),
  label: v.nullable(Labelling),
  /** For tending: a number that changes whenever a writer says something. */
  last_word: number,
  lease_minutes: number,
  budget: v.object({ run_usd: cap, run_tokens: cap, day_usd: cap, day_tokens: cap }),
  continue: flag,
  force: flag,
  merge: flag,
  merge_method: v.nullable(v.picklist(MERGE_METHODS)),
  hold_labels: v.array(text),
  protected_paths: v.array(text),
  security_review: flag,
  harness: v.picklist(HARNESS_NAMES),
  model: maybeText,
  effort: maybeText,
  permission_args: v.nullable(v.array(text)),
  extra_args: v.array(text),
  mcp_servers: v.array(text),
  sandbox: v.object({ enabled: flag, read: v.array(text), write: v.array(text), caches: v.array(text) }),
  pass_env: v.array(text),
  setup: maybeText,
  instructions: maybeText,
  branch_prefix: text,
  sign_off: flag,
  reviewers: v.array(text),
  github_host: text,
  api_url: text,
  ci: v.object({
    poll_seconds: number,
    grace_seconds: number,
    timeout_minutes: number,
    max_repairs: number,
    ignore: v.array(text),
  }),
  review: v.object({ bots: v.array(text), wait_minutes: number, max_rounds: number }),
  comments: flag,
  session: v.object({ silence_minutes: number, timeout_minutes: number }),
});
export type Options = v.InferOutput<typeof Options>;
