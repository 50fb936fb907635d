// What goes into a decision, and what comes out.
import * as v from "valibot";
import { SECOND } from "../base/time.ts";
import type { MergeMethod } from "../config/schema.ts";
import type { Options } from "../driver/options.ts";
import { judge, type Verdict } from "../github/verdict.ts";
import type { Ending, Ledger, RepairNeed } from "../ledger/schema.ts";
import type { Snapshot } from "./snapshot.ts";

const text = v.string();
const number = v.number();

/** What one Run has spent and tried. The next Run starts afresh. */
export const Tried = v.object({
  repairs: number,
  /** From the Base branch, other than for a conflict. */
  updates: number,
  /** The workflow runs that have had their one re-run, each with the attempt that failed. */
  reruns: v.array(v.object({ id: number, attempt: number, request: v.picklist(["planned", "accepted", "refused"]) })),
  /** The checks for which a Repair changed nothing, and what it last said. */
  in_vain: v.nullable(v.object({ commit: text, failing: v.array(text), said: text })),
  /** The checks that have had their one Repair although they are red on the Base branch too. */
  on_red_base: v.array(text),
  /** The commit that the pull request was at when a Repair last changed its title or description. */
  reworded: v.nullable(text),
  /** The last commit whose refused push has had its Repair. */
  refused: v.nullable(text),
});
export type Tried = v.InferOutput<typeof Tried>;

/** In milliseconds, up to the moment when the look began. */
export interface Elapsed {
  /** Since the last thing that could start checks. */
  sinceCue: number;
  /** Since a check last appeared or changed. */
  sinceChange: number;
  /** Since this head's watch began, or its wait in the merge queue. */
  waited: number;
}

/** What has happened while this head was watched. A crash may lose it: at worst a question is asked again. */
export interface Attempts {
  polls: number;
  /** How many looks in a row have shown an obstacle. */
  doubts: number;
  races: number;
  /** GitHub's last answer to a request to merge, after which asking again is pointless. */
  answer: string | null;
  refusedMethods: MergeMethod[];
}

export interface Situation {
  snapshot: Snapshot;
  ledger: Ledger;
  options: Pick<
    Options,
    | "merge"
    | "merge_method"
    | "security_review"
    | "hold_labels"
    | "protected_paths"
    | "began_for"
    | "ci"
    | "review"
    | "sign_off"
  >;
  /** The methods that the repository's settings don't forbid. */
  methods: MergeMethod[];
  tried: Tried;
  elapsed: Elapsed;
  attempts: Attempts;
  /** Whether it is this Run's turn to update its branch and merge. */
  hasTurn: boolean;
  /** Whether a person has told the agent something that no Session has dealt with. */
  hasMessages: boolean;
}

export type Action =
  | { do: "look closer"; depth: "close" | "final" }
  | { do: "wait"; for: string; in: "CI watch" | "Self-merge" }
  /** What GitHub reports lags what has happened, so this ending stands only if later looks agree. */
  | { do: "doubt"; ending: Ending }
  | { do: "end"; ending: Ending }
  | { do: "follow the head"; commit: string }
  | { do: "follow the base"; branch: string }
  | { do: "re-run"; runs: { id: number; attempt: number }[] }
  | { do: "repair"; need: RepairNeed & { cause: "red CI" } }
  | { do: "review" }
  | { do: "revise" }
  | { do: "give up on bots"; bots: string[] }
  | { do: "take a turn" }
  | { do: "update"; because: "conflict" | "mended base" | "new workflow" | "behind" }
  | { do: "merge"; method: MergeMethod }
  | { do: "enqueue" }
  | { do: "dequeue"; because: string };

export const MOST_UPDATES = 30;

export function nothingTried(): Tried {
  return { repairs: 0, updates: 0, reruns: [], in_vain: null, on_red_base: [], reworded: null, refused: null };
}

export function noAttempts(): Attempts {
  return { polls: 0, doubts: 0, races: 0, answer: null, refusedMethods: [] };
}

export function isGraceOver({ elapsed, options }: Situation): boolean {
  return elapsed.sinceCue >= options.ci.grace_seconds * SECOND;
}

/** With nothing changing, what hasn't come after five grace periods won't come by itself. */
export function isStalled({ elapsed, options }: Situation, gracePeriods = 5): boolean {
  return elapsed.sinceChange >= Math.max(gracePeriods * options.ci.grace_seconds, 10) * SECOND;
}

export function verdictOn(situation: Situation): Verdict {
  const { snapshot, ledger, options, tried } = situation;
  return judge({
    checks: snapshot.checks,
    rules: snapshot.rules,
    mergeState: snapshot.pull.mergeable_state,
    ignore: options.ci.ignore,
    graceOver: isGraceOver(situation),
    isStalled: isStalled(situation),
    restarted: ledger.restarted_on === snapshot.pull.head.sha,
    reruns: tried.reruns.filter(({ request }) => request === "accepted"),
  });
}
