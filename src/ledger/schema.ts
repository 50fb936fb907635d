import * as v from "valibot";
import { HARNESS_NAMES } from "../config/schema.ts";
import { OUTCOMES, Usage } from "../record/schema.ts";

export const LEDGER_VERSION = 2;

const text = v.string();
const maybeText = v.nullable(text);
const commit = text;
const maybeCommit = v.nullable(commit);
const flag = v.boolean();

const HOLD_KINDS = [
  "label",
  "draft",
  "changes requested",
  "missing review",
  "protected path",
  "deleted test",
  "others' commits",
  "rewritten branch",
  "retarget",
  "submodule",
  "untested",
  "vanished check",
  "purged commit",
  "Inspection",
  "Security finding",
  "partial",
  "leftovers",
  "edited issue",
  "unanswered Feedback",
  "disputed Feedback",
  "review rounds",
  "unfinished CI",
  "left to a person",
  "inherited",
  "no change",
  "unknown",
  "refused",
] as const;

/** One reason why a merge is a person's to make. */
const Hold = v.object({ kind: v.picklist(HOLD_KINDS), reason: text });
export type Hold = v.InferOutput<typeof Hold>;

export const Ending = v.object({
  outcome: v.picklist(OUTCOMES),
  cause: maybeText,
  holds: v.optional(v.array(Hold)),
  /** What the program or the check that failed had printed. */
  output: v.optional(text),
  /** True if the host could not go on, through no fault of the issue. Pickup tries such an issue again. */
  is_host_trouble: v.optional(flag),
  /** True for an interruption that no person asked for, and that waits for one. */
  needs_person: v.optional(flag),
  /** True if it is because Pickup's label was taken off. */
  is_unlabelled: v.optional(flag),
});
export type Ending = v.InferOutput<typeof Ending>;

export const RepairNeed = v.variant("cause", [
  v.object({ cause: v.literal("red CI"), commit, failing: v.array(text), red_on_base: flag }),
  v.object({ cause: v.literal("conflict"), commit, name: text }),
  v.object({ cause: v.literal("refused push"), commit, output: text }),
]);
export type RepairNeed = v.InferOutput<typeof RepairNeed>;

/** `reported` holds the running totals that the Harness last gave for it. */
const Conversation = v.object({ harness: text, id: text, reported: Usage });
export type Conversation = v.InferOutput<typeof Conversation>;

/** The origin is null where it isn't known. */
export const RedCheck = v.object({
  name: text,
  origin: maybeText,
  was: v.picklist(["failed", "cancelled", "a whole workflow"]),
});
export type RedCheck = v.InferOutput<typeof RedCheck>;

/** `commit` is the one that it was found in. */
const Finding = v.object({ severity: text, summary: text, commit });
export type Finding = v.InferOutput<typeof Finding>;

/** A paragraph or more of the pull request's description, by one Session. */
const Passage = v.object({ session: text, text, posted: flag });
export type Passage = v.InferOutput<typeof Passage>;

/** Enough to know a secret again, and not to use it: its last few characters, and a hash. */
export const SecretTrace = v.object({ name: text, length: v.number(), end: text, salt: text, hash: text });
export type SecretTrace = v.InferOutput<typeof SecretTrace>;

/** One thing that someone has said. It is new again whenever its digest changes. */
const FeedbackItem = v.object({
  kind: v.picklist(["thread", "review", "comment", "edit"]),
  /** GitHub's, of the review, the comment or a thread's first comment. For an edit, the issue's number. */
  id: v.number(),
  /** The number of the issue or the pull request that it is on. */
  on: v.number(),
  by: text,
  isFromBot: flag,
  digest: text,
  /** Its first words, for a reply to quote. */
  opening: text,
});
export type FeedbackItem = v.InferOutput<typeof FeedbackItem>;

/** `last_approval` is the newest review that had approved by then. Only a later one settles a dispute. */
const Settlement = v.object({ digest: text, done: flag, last_approval: v.number() });
export type Settlement = v.InferOutput<typeof Settlement>;

const Reply = v.object({ item: FeedbackItem, text, done: flag, is_in_a_commit: flag });
export type Reply = v.InferOutput<typeof Reply>;

/** The label that a Run is for, where it is set (a sub-issue's is on its parent), and the event that set it. */
export const Labelling = v.object({ name: text, issue: v.number(), event: v.number(), at: text });
export type Labelling = v.InferOutput<typeof Labelling>;

const Asked = v.object({
  flags: v.array(text),
  merge: flag,
  security_review: flag,
  harness: v.picklist(HARNESS_NAMES),
  label: v.nullable(Labelling),
  is_tending: flag,
  github_host: text,
  /** The issue's text that a writer has vouched for, by the label or by a Run of their own. */
  vouched: v.object({ digest: text, updated_at: text }),
  environment: v.record(text, maybeText),
});
export type Asked = v.InferOutput<typeof Asked>;

/** What a home remembers of an Issue branch from one Run to the next. */
export const Ledger = v.object({
  version: v.literal(LEDGER_VERSION),
  repository: text,
  branch: text,
  /** The Base branch now, and the one that the work was meant for. */
  base: text,
  first_base: text,

  /** The commits that this home's Runs made. Authors and dates are easy to forge, so only this tells whose one is. */
  made: v.array(commit),
  /** By branch, each tip that has come from GitHub. The Workspace's own refs are the agent's to change. */
  received: v.record(text, v.array(commit)),
  /** True once the branch on GitHub is this home's: it pushed it, or was told to `--continue` it. */
  on_github: flag,
  /** Where the branch was last seen there. */
  head: maybeCommit,
  /** A commit is `offered` from just before its push until it is known to have arrived. Then it is `delivered`. */
  offered: maybeCommit,
  /** Random for each push, since one commit may be offered again after its branch was deleted. */
  offer_id: v.optional(text),
  delivered: maybeCommit,

  /** The issue as an agent was last given it, and when GitHub had last seen it change. */
  issue: v.nullable(v.object({ digest: text, text, updated_at: v.optional(text, "") })),
  conversation: v.nullable(Conversation),
  /** What the last Handover said of the whole work. Null before the first. */
  work: v.nullable(v.picklist(["done", "partial"])),
  /** True while the commits of a finished `implement` are only in the Workspace. */
  unpushed: flag,
  /** `after` is the id of the last comment that is no answer: the question's own, once it is posted. */
  question: v.nullable(
    v.object({
      id: text,
      text,
      after: v.nullable(v.number()),
      earlier_reviews: v.optional(v.array(v.number())),
      posted: flag,
      /** The one that asked, if that is a Repair's and not the issue's own. */
      conversation: v.optional(Conversation),
    }),
  ),
  /** By the item's kind and id. The replies on GitHub say the same, unless a person has deleted them. */
  answered: v.record(text, Settlement),
  /** Those that wait for their push, or to be posted. */
  replies: v.array(Reply),
  /** Revisions in a row with no word from a person, and the items that the last had no room for. */
  rounds: v.object({ count: v.number(), deferred: v.array(text) }),
  /** The bots whose review of this commit didn't come in time. */
  missed_reviews: v.nullable(v.object({ commit, bots: v.array(text) })),
  /** The last of what people and the agent have said to each other, for a conversation that has to start afresh. */
  exchange: text,
  /** A Session that was begun and has not handed over. */
  unfinished: v.nullable(
    v.variant("kind", [
      v.object({ kind: v.literal("implement") }),
      v.object({
        kind: v.literal("Revision"),
        items: v.array(FeedbackItem),
        deferred: v.array(text),
        began_on: commit,
      }),
      v.object({ kind: v.literal("Security review"), began_on: commit }),
      v.object({
        kind: v.literal("Repair"),
        need: RepairNeed,
        began_on: commit,
        conversation: v.nullable(Conversation),
      }),
    ]),
  ),
  /** The last commit whose push Inspection stopped, and why. */
  stopped: v.nullable(v.object({ commit, findings: v.array(text) })),
  /** True from a person's `--force` until the next push. What comes after that, they haven't seen. */
  waives_credentials: flag,
  /** Those that an agent was handed. A later driver may not have the variables. */
  secrets: v.array(SecretTrace),
  /** The hash of the pre-push hooks as they were when they last refused. */
  refusing_hooks: maybeText,
  /** The `setup` command that has succeeded in the present Workspace. */
  set_up: maybeText,
  /** What `setup` or a hook left in the Workspace, each path with its fingerprint. It is not the agent's work. */
  by_products: v.record(text, text),
  /** While such a program runs: the files that were dirty already. */
  before_program: v.nullable(v.array(text)),
  /** The last commit that a Security review has seen, or that only merges others' commits into one. */
  reviewed: maybeCommit,
  findings: v.array(Finding),
  /** Those whose fixes are only in the Workspace so far. */
  fixed: v.array(Finding),

  pull: v.nullable(v.object({ number: v.number(), url: text })),
  /** True if the pull request is a draft by thirdshift's doing. A person's draft stays one. */
  drafted: flag,
  /** Those of `reviewers` that have been asked. */
  reviewers: v.array(text),
  title: text,
  /** The Harness, Model and Effort that implemented it. */
  agent: text,
  description: v.array(Passage),
  /** What thirdshift last wrote there. Anything else is a person's. */
  posted: v.nullable(v.object({ title: maybeText, section: maybeText })),
  /** The commit on which thirdshift did something that may start its checks anew. */
  restarted_on: maybeCommit,
  /** Checks that were seen to fail, and have not been seen to pass since. */
  red: v.array(RedCheck),
  /** Tests that the work had added, and that a Repair then deleted. The pull request's diff can't show them. */
  dropped_tests: v.array(text),
  /** The ids of approvals that were seen while it targeted `first_base`. They say nothing of another Base branch. */
  first_approvals: v.array(v.number()),
  /** Those that the first look after a takeover saw. Nobody had been shown the inherited Hold by then. */
  approvals_before_takeover: v.nullable(v.array(v.number())),
  /** Only those that no look at GitHub would show. The rest are worked out at each look. */
  holds: v.array(Hold),
  /** Written before the call, so that no crash leaves a pull request in the merge queue unknown. */
  enqueued: v.nullable(v.object({ commit, confirmed: flag, approved: flag })),

  /** How the last Run was asked for, which those that tend its work keep to. */
  asked: v.nullable(Asked),
  /** The tending Runs that have started Sessions since a person last said something. */
  tended: v.object({ count: v.number(), last_word: v.number() }),
  /** The fingerprint of the pull request as the last watch left it. */
  last_seen: maybeText,
  /** The id of the newest `labeled` event that has had its Run. Only a later one starts another. */
  label_event: v.number(),

  /** How the last Run ended, in case its own record could not be written. */
  ended: v.nullable(v.object({ command: text, ending: Ending })),
});
export type Ledger = Readonly<v.InferOutput<typeof Ledger>>;
