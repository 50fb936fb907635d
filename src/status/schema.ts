import * as v from "valibot";
import { oneOfOrNewer, publicFields } from "../record/schema.ts";

const text = v.string();

export const Command = v.object({
  id: text,
  state: oneOfOrNewer(["live", "died", "unknown", "ended"]),
  /** Why it died or can't be checked, where that is known; or that its driver is stopped. */
  state_reason: v.optional(v.nullable(text)),
  stage: v.nullable(v.object({ name: text, began_at: text, age_seconds: v.number() })),
  /** The ssh destination that reported it. */
  host: v.optional(text),
  ...publicFields,
});
export type Command = v.InferOutput<typeof Command>;

/** What `status --json` prints. */
export const Report = v.object({
  version: v.literal(1),
  hostname: text,
  commands: v.array(Command),
  unreadable: v.array(v.object({ path: text, reason: text })),
  unreachable: v.array(v.object({ host: text, reason: text })),
  /** Only there, and true, if the Inbox has an item, as far as is known without GitHub. */
  has_inbox: v.optional(v.boolean()),
});
export type Report = v.InferOutput<typeof Report>;
