// Every Hold has a way out, and the ending names it.
import type { Verdict } from "../github/verdict.ts";
import type { Ending, Hold } from "../ledger/schema.ts";

const APPROVE = "once a writer has approved its present head";
const RUN_AGAIN = "to let the agent go on";

/** Each completes "run it again …". Null where only merging by hand is left, or the reason itself says what to change. */
const WAYS_OUT: Record<Hold["kind"], string | null> = {
  label: "once the label is off",
  draft: "once it is marked ready",
  "changes requested": "once that reviewer has approved it or the review is dismissed",
  "missing review": "once it is approved",
  "protected path": APPROVE,
  "deleted test": APPROVE,
  "others' commits": APPROVE,
  "rewritten branch": APPROVE,
  retarget: APPROVE,
  submodule: APPROVE,
  Inspection: APPROVE,
  untested: APPROVE,
  "vanished check": APPROVE,
  "purged commit": "once the branch is rebased without that",
  "Security finding": "with --security-review",
  partial: RUN_AGAIN,
  leftovers: RUN_AGAIN,
  "edited issue": "to give the agent the new text",
  "unanswered Feedback": "once the token's account has no pending review there",
  "disputed Feedback": "once that is resolved or hidden, or a writer has approved it since",
  "review rounds": APPROVE,
  inherited: APPROVE,
  "left to a person": "to have an agent see to it",
  "unfinished CI": "once that is seen to or, for an optional check, named in ci.ignore",
  "no change": null,
  unknown: null,
  refused: null,
};

/** Those that need a person even where no merge was asked for. */
const ALWAYS_NEED_REVIEW: Hold["kind"][] = ["partial", "vanished check"];

export function isLiftedByApproval({ kind }: Hold): boolean {
  return WAYS_OUT[kind] === APPROVE;
}

export function held(holds: Hold[]): Ending {
  const ways = [...new Set(holds.flatMap(({ kind }) => WAYS_OUT[kind] ?? []))];
  const wayOut = ways.length > 0 ? `. Merge it by hand, or run it again ${ways.join(", and ")}` : "";
  return { outcome: "review required", cause: reasonsOf(holds) + wayOut, holds };
}

/** How a Run that wasn't asked to merge ends, once nothing is red or awaited. */
export function withoutMerge(all: Hold[], verdict: Verdict): Ending {
  // A review is just what it is ready for.
  const holds = all.filter(({ kind }) => kind !== "missing review");
  if (holds.some(({ kind }) => ALWAYS_NEED_REVIEW.includes(kind))) return held(holds);
  const hasNoCi = verdict.is === "no checks" && !holds.some(({ kind }) => kind === "untested");
  const remarks = [hasNoCi && "no checks appeared or ran, so CI has not tested it", reasonsOf(holds)];
  return { outcome: "ready for review", cause: remarks.filter(Boolean).join("; ") || null, holds };
}

function reasonsOf(holds: Hold[]): string {
  return holds.map(({ reason }) => reason).join("; ");
}

/** A Hold for each kind that has a reason. */
export function holdsFor(reasons: { [Kind in Hold["kind"]]?: string | false | undefined }): Hold[] {
  return Object.entries(reasons).flatMap(([kind, reason]) => (reason ? { kind: kind as Hold["kind"], reason } : []));
}
