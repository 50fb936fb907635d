import * as v from "valibot";
import { timestamp } from "../base/time.ts";
import type { HeldClaim } from "../claim/held.ts";
import type { Driver } from "../driver/driver.ts";
import type { Options } from "../driver/options.ts";
import type { Workspace } from "../git/workspace.ts";
import { noUsage } from "../harness/usage.ts";
import type { Mailbox } from "../ledger/mailbox.ts";
import type { Conversation, Ledger } from "../ledger/schema.ts";
import { promptPath, sessionLogPath } from "../record/layout.ts";
import type { Recorder } from "../record/recorder.ts";
import { type CommandRecord, type Session as SessionEntry, Usage } from "../record/schema.ts";
import type { Budget } from "./budget.ts";
import type { Slot } from "./slots.ts";

const text = v.string();
const maybeText = v.nullable(text);

/** The private part of the Session under way, which is the last of the record's `sessions`. */
export const OpenSession = v.object({
  /** The tip of the Issue branch when it began. */
  began_on: text,
  launched: v.boolean(),
  previous_conversation: maybeText,
  /** The running totals that the conversation last reported. */
  reported: Usage,
  /** What to tell the agent at its next launch. Kept until it has been heard. */
  resume_reason: maybeText,
  /** Loose ends that it has been told of. Each is raised once. */
  told: v.array(text),
  /** Usage limits or overloads in a row, which set the pace of retries. */
  setbacks: v.nullable(v.object({ kind: text, count: v.number() })),
  wait: v.nullable(v.object({ reason: text, until: text, ms: v.optional(v.number()) })),
  denied: v.boolean(),
  /** Its last words before a loose end, which stand if all that it says afterwards is a Handover. */
  earlier_words: v.optional(text),
  /** Likewise these of its Handover. */
  earlier_wording: v.optional(v.object({ title: v.optional(text), description: v.optional(text) })),
  earlier_replies: v.optional(v.array(v.object({ to: text, text, done: v.boolean() }))),
  /** The tip at which it said `partial` before a loose end. Seeing to that alone doesn't make the work done. */
  partial_on: v.optional(text),
  /** The agent's last words, once it has finished. */
  result: maybeText,
});
export type OpenSession = v.InferOutput<typeof OpenSession>;

/** What a Session works with, and how it tells its Run what happens. */
export interface SessionHost {
  driver: Driver;
  slot: Slot;
  budget: Budget;
  claim: Pick<HeldClaim, "isInDoubt">;
  options: Options;
  executable: string;
  workspace: Workspace;
  ledger: Ledger;
  mailbox: Mailbox;
  recorder: Recorder<CommandRecord & { sessions: SessionEntry[] }>;
  /** Throws if the work is no longer wanted, or no longer this home's. */
  ensureWanted(): Promise<void>;
  /** What Inspection finds in the commits that the agent can still mend. `isWhole` if it says that the work is done. */
  inspect(isWhole: boolean): Promise<LooseEnd[]>;
  /** The text without whatever Inspection would take for a secret. */
  withoutCredentials(text: string): Promise<string>;
  /** Where the Issue branch is on GitHub now. */
  fetchHead(): Promise<string | undefined>;
  show(stage: "Resume" | "attached" | Assignment["name"], anew?: "anew"): Promise<void>;
  /** True if the Workspace had to be given a new `.git`. */
  mendRepository(): Promise<boolean>;
  /** For `show`, in case the Run falls short. */
  noteWords(words: string): void;
  /** The change and what has been said about it, for a conversation that knows neither. */
  recap(): Promise<string>;
  madeProgress(): void;
  /** For output that may tell of a path which the Sandbox hides. */
  noteFailure(text: string): void;
}

/** Something that an agent left undone. It is told once, in a Resume. */
export interface LooseEnd {
  /** Completes "it ended with …". */
  name: string;
  reason: string;
  /** True if the Run can't go on with it. */
  fatal?: boolean;
}

/** What one kind of Session is for. */
export interface Assignment {
  name: "implement" | "Repair" | "Revision" | "Security review";
  /** The task, and the conversation to give it to if that isn't a new one. */
  begin(): Promise<{ prompt: string; conversation: Conversation | null }>;
  /** Has the conversation remembered for the next Run. */
  keep?(conversation: Conversation): Promise<void>;
  looseEnds(said: string, open: OpenSession): Promise<LooseEnd[]>;
  /** Takes the result into the Ledger. After a crash it is called again. */
  finish(finished: Finished): Promise<void>;
}

export interface Finished {
  /** Unique among the Sessions of all Commands. */
  id: string;
  open: OpenSession;
  said: string;
  /** In words, the work that is not in a commit on the Issue branch. */
  leftovers: string[];
}

export interface Session {
  host: SessionHost;
  assignment: Assignment;
  open: OpenSession;
  /** Its public part, in the record. */
  entry: SessionEntry;
}

/** Adds the Session to the record. The caller stores the result, and both are saved before the first launch. */
export async function openSession(host: SessionHost, assignment: Assignment): Promise<OpenSession> {
  const { recorder, workspace, options } = host;
  const { prompt, conversation } = await assignment.begin();
  const earlier = conversation?.harness === options.harness ? conversation : null;
  const tip = await workspace.tip();
  const name = assignment.name.toLowerCase().replace(" ", "-");
  const number = recorder.record.sessions.filter(({ kind }) => kind.startsWith(name)).length + 1;
  const kind = number > 1 || ["Repair", "Revision"].includes(assignment.name) ? `${name}-${number}` : name;

  recorder.attach(promptPath(recorder.address, kind), prompt);
  recorder.record.sessions.push({
    kind,
    log: sessionLogPath(recorder.address, kind),
    began_at: timestamp(),
    conversation: earlier?.id ?? null,
    model: null,
    resumes: 0,
    active_seconds: 0,
    usage: noUsage(),
  });
  return {
    began_on: tip,
    launched: false,
    previous_conversation: null,
    reported: { ...(earlier?.reported ?? noUsage()) },
    resume_reason: earlier && "An earlier Run worked on this, in a conversation that may be lost.",
    told: [],
    setbacks: null,
    wait: null,
    denied: false,
    result: null,
  };
}

export async function keepConversation({ host, assignment, open, entry }: Session): Promise<void> {
  if (!entry.conversation) return;
  await assignment.keep?.({ harness: host.options.harness, id: entry.conversation, reported: { ...open.reported } });
}

/** Those go on in the issue's own conversation, and speak for the whole work. */
export function isOwnConversation({ name }: Assignment): boolean {
  return name === "implement" || name === "Revision";
}
