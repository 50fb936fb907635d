import type { Change } from "../git/changes.ts";
import type { Check } from "../github/attempts.ts";
import { latestAttempts } from "../github/attempts.ts";
import type { Checks } from "../github/checks.ts";
import { digestOf } from "../github/issues.ts";
import type { ReviewAndQueueState } from "../github/merge.ts";
import type { Pull } from "../github/pulls.ts";
import type { Opinion } from "../github/reviews.ts";
import type { Rules } from "../github/rules.ts";
import type { IssueNow } from "./fate.ts";
import type { Feedback } from "./feedback/read.ts";

/** A `glance` is free of quota while nothing changes. A `close` look fetches too, and a `final` one asks GraphQL. */
export type Depth = "glance" | "close" | "final";

/** All that bears on a pull request at one moment. What is undefined at its depth could not be read. */
export interface Snapshot {
  depth: Depth;
  issue: IssueNow;
  pull: Pull;
  /** Where git has the Issue branch. Only asked if the pull request shows another head than the Ledger. */
  tip: string | undefined;
  checks: Checks;
  rules: Rules;
  /** From `close`, and at any depth in the merge queue. */
  opinions: Opinion[] | undefined;
  /** At a glance it may be a few polls old. */
  feedback: Feedback | undefined;
  /** From `close`. */
  detail: Detail | undefined;
  /** From `final`. */
  standing: ReviewAndQueueState | undefined;
}

/** What git tells of the head and its Base branch. */
export interface Comparison {
  baseTip: string;
  /** The newest commit of the Base branch that the head contains. */
  fork: string;
  commits: string[];
  changes: Change[];
  commentedOutTests: string[];
  /** Those of the commits that a person took off the Base branch. */
  purged: string[];
  skipsCi: boolean;
  /** Those of the commits whose message closes the issue. */
  closingCommits: string[];
  /** Of the commits' messages, for a squash merge. */
  trailers: string[];
  /** The workflows that the head should have started. */
  due: DueWorkflow[];
  /** The files of workflows that only tend the pull request, such as a labeler. */
  housekeeping: string[];
  /** True if the Base branch has the settings file of a CI other than Actions. */
  hasOtherCi: boolean;
}

export interface DueWorkflow {
  path: string;
  /** Its text, if only a push starts it. A push is judged by its own commits, and not the whole change. */
  onPushOnly: string | null;
  /** True if the head has no such file, or an older one. */
  isNewOnBase: boolean;
}

export interface Detail extends Comparison {
  checksOnFork: Check[];
  checksOnBaseTip: Check[];
  baseIsUnreadable: boolean;
  notRun: DueWorkflow[];
  bodyClosesIssue: boolean;
}

/** Stays the same until a person or CI does something that bears on the pull request. */
export function fingerprintOf({ issue, pull, checks, opinions, feedback }: Snapshot): string {
  const facts = [
    [pull.head.sha, pull.base.ref, pull.draft, pull.labels, pull.mergeable_state],
    typeof issue === "object" && [issue.labels, digestOf(issue)],
    latestAttempts(checks)
      .map(({ name, result, workflowRun }) => [name, result, workflowRun?.id].join())
      .sort(),
    opinions,
    [feedback?.unanswered, feedback?.disputed].map((items) => items?.map(({ digest }) => digest)),
  ];
  return String(Bun.hash(JSON.stringify(facts)));
}
