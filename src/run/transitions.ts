// Which step a Run begins with, and which follows which. Both are pure.
import { clip, count, oneLine, shownEndOf, someOf } from "../base/text.ts";
import type { Ending, Ledger, RepairNeed } from "../ledger/schema.ts";
import type { Result } from "../pull/delivery.ts";
import type { Tried } from "../pull/situation.ts";
import type { StageName } from "../record/schema.ts";
import type { Step } from "./state.ts";

export interface Start {
  ledger: Ledger;
  issueDigest: string;
  /** Whether a writer has commented since the Ledger's question. */
  hasAnswer: boolean;
  hasMessages: boolean;
  isMerged: boolean;
  force: boolean;
  /** True if Pickup has found one thing to see to. Work that waits for a person's word goes on waiting then. */
  isTending: boolean;
  /** Of the Issue branch in a kept Workspace. */
  tip: string | null;
  hasUncommittedWork: boolean;
}

/** A Run does what its issue needs next, and starts no Session unless there is work for an agent. */
export function firstStep(start: Start): Step {
  const { ledger, issueDigest, hasAnswer, hasMessages, isMerged, force, tip, hasUncommittedWork } = start;
  const { unfinished, question } = ledger;
  const hasUnpushedCommits = tip !== null && tip !== ledger.delivered;
  if (isMerged) return { at: "end", ending: { outcome: "merged", cause: null } };
  const isEdited = ledger.issue?.digest !== issueDigest;
  if (question && !isEdited && !hasAnswer && !hasMessages) {
    const isStopped = ledger.stopped?.commit === tip && !force;
    const lacksDraft = !isStopped && (ledger.unpushed || (ledger.on_github && !ledger.pull));
    return lacksDraft ? { at: "publish" } : { at: "end", ending: needsAnswer(question) };
  }

  const mayGoOn = !start.isTending || question !== null;
  const needsAgent = [
    ledger.work === null || (ledger.work === "partial" && mayGoOn),
    unfinished?.kind === "implement",
    isEdited && !ledger.pull,
    ledger.holds.some(({ kind }) => kind === "leftovers") && mayGoOn,
    hasUncommittedWork && !unfinished && mayGoOn,
    ledger.stopped?.commit === tip && !force,
  ];
  if (needsAgent.includes(true)) return { at: "implement", session: null };

  if (unfinished?.kind === "Revision") return { at: "Revision", session: null };

  // Half a Repair or review may well pass CI. One that had changed nothing is only needed if it is called for again.
  if (unfinished && unfinished.kind !== "implement") {
    const last = tip ?? ledger.delivered;
    const hasCommitted = last !== unfinished.began_on && (hasUnpushedCommits || ledger.made.includes(last ?? ""));
    if (hasCommitted || hasUncommittedWork) {
      return unfinished.kind === "Repair"
        ? { at: "Repair", need: unfinished.need, session: null }
        : { at: "Security review", session: null };
    }
  }
  if (ledger.pull && (isEdited || hasMessages)) return { at: "Revision", session: null };
  const isPublished = ledger.pull && !ledger.drafted && !ledger.unpushed && !hasUnpushedCommits && !ledger.replies[0];
  return isPublished && ledger.description.every(({ posted }) => posted) ? watch() : { at: "publish" };
}

export interface Progress {
  /** True if a Security review was asked for, and the Workspace has commits that none has seen. */
  awaitsReview: boolean;
  question: Ledger["question"];
  tried: Pick<Tried, "repairs" | "refused">;
  mostRepairs: number;
}

export function nextStep(
  result: Result | { is: "lost" },
  { awaitsReview, question, tried, mostRepairs }: Progress,
): Step {
  switch (result.is) {
    case "lost":
      return { at: "implement", session: null };
    case "unpublished":
      return awaitsReview ? { at: "Security review", session: null } : { at: "publish" };
    case "published":
      return watch();
    case "feedback":
      return { at: "Revision", session: null };
    case "broken":
      if (question) return { at: "end", ending: needsAnswer(question) };
      if (result.need.commit === tried.refused) return failed(result.need, "after a Repair that changed nothing");
      if (tried.repairs >= mostRepairs) {
        return failed(result.need, `after ${count(tried.repairs, "Repair")}, which is all that ci.max_repairs allows`);
      }
      return { at: "Repair", need: result.need, session: null };
    case "ended":
      return { at: "end", ending: result.ending };
  }
}

/** The stage that a step shows as. Pushing a Repair to an open pull request is part of that Repair. */
export function stageOf(step: Step, afterRepairOfPull = false): StageName | undefined {
  if (step.at === "publish") return afterRepairOfPull ? undefined : "pull request";
  if (step.at === "watch") return "CI watch";
  return step.at === "end" ? undefined : step.at;
}

export function needsAnswer(question: { text: string }): Ending {
  return { outcome: "needs answer", cause: clip(oneLine(question.text), 2000) };
}

export function purposeOf(need: RepairNeed): string {
  if (need.cause === "refused push") return "a push that was refused";
  return need.cause === "conflict" ? `a conflict with ${need.name}` : `red CI (${someOf(need.failing)})`;
}

function watch(): Step {
  return { at: "watch", waited_seconds: 0 };
}

function failed(need: RepairNeed, after: string): Step {
  const output = need.cause === "refused push" ? shownEndOf(need.output) : undefined;
  return { at: "end", ending: { outcome: "failed", cause: causeOf(need, after), output } };
}

function causeOf(need: RepairNeed, after: string): string {
  switch (need.cause) {
    case "conflict":
      return `the branch conflicts with ${need.name} ${after}`;
    case "refused push":
      return `the push is refused ${after}: ${clip(oneLine(need.output), 2000)}`;
    case "red CI":
      return `CI is red (${someOf(need.failing)}) ${after}. If a check is optional, add its name to ci.ignore`;
  }
}
