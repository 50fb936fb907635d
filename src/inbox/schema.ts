import * as v from "valibot";
import { oneOfOrNewer, publicFields } from "../record/schema.ts";

const text = v.string();
const number = v.number();

/** The most urgent first. */
export const NEEDS = ["answer", "review", "failure", "restore"];

const InboxItem = v.object({
  need: oneOfOrNewer(NEEDS),
  /** Of the issue's newest Command. */
  id: text,
  repository: text,
  issue: publicFields.issue,
  pull_request: v.nullable(text),
  text,
  /** With its line breaks. */
  question: v.optional(text),
  next_step: text,
  started_at: text,
  /** When its Command ended, or was last heard of. */
  since: text,
  /** The ssh destination that reported it. */
  host: v.optional(text),
});
export type InboxItem = v.InferOutput<typeof InboxItem>;

const Totals = v.object({
  since: text,
  merged: number,
  questions: number,
  reviews: number,
  failures: number,
  cost_usd: number,
  /** Their Harness gave none, so they are not in the cost. */
  runs_of_unknown_cost: number,
});
export type Totals = v.InferOutput<typeof Totals>;

/** What `inbox --json` prints. */
export const Inbox = v.object({
  version: v.literal(1),
  items: v.array(InboxItem),
  totals: Totals,
  /** Questions with an answer on GitHub that no Run has taken up yet. Without Pickup, a person has to start that. */
  answered: v.optional(v.array(InboxItem), []),
  unreachable: v.array(v.object({ host: text, reason: text })),
  /** The repositories that GitHub could not be asked about, whose items may have been seen to. */
  unchecked: v.array(v.object({ repository: text, reason: text })),
  /** The hosts whose Pickup is paused. */
  paused: v.array(v.object({ hostname: text, reason: text })),
  home_id: v.optional(text),
  /** For a host that asks: by `owner/repo#7`, when its newest Command here started, which outdates items elsewhere. */
  latest: v.record(text, text),
});
export type Inbox = v.InferOutput<typeof Inbox>;
