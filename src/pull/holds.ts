// Every reason why a green head is still a person's to merge.

import { count, someOf } from "../base/text.ts";
import { pathsOf } from "../git/changes.ts";
import { deletedTests } from "../git/test-files.ts";
import { digestOf } from "../github/issues.ts";
import { isClean } from "../github/pulls.ts";
import type { Verdict } from "../github/verdict.ts";
import type { Hold } from "../ledger/schema.ts";
import { holdsOnFeedback } from "./decide-feedback.ts";
import { isProtected } from "./protected-paths.ts";
import { stillRed } from "./red-checks.ts";
import type { Situation } from "./situation.ts";
import type { Detail, Snapshot } from "./snapshot.ts";
import { whyUntested } from "./untested.ts";
import { holdsFor, isLiftedByApproval } from "./ways-out.ts";

export function holdsOn(situation: Situation, verdict: Verdict, detail: Detail): Hold[] {
  const { snapshot, ledger } = situation;
  const holds = [
    ...ledger.holds,
    ...objections(situation),
    ...holdsFor({
      partial: ledger.work !== "done" && "the agent did not say that the work is done",
      "missing review": lacksReview(snapshot) && "the Base branch requires a review",
      retarget:
        ledger.base !== ledger.first_base &&
        `the pull request was retargeted from ${ledger.first_base} to ${ledger.base}`,
      untested: whyUntested(situation, verdict, detail),
      unknown:
        snapshot.checks.lacksOtherApps &&
        !isClean(snapshot.pull) &&
        snapshot.pull.mergeable_state !== "behind" &&
        `this token can't read other apps' check runs, and GitHub calls the merge ${snapshot.pull.mergeable_state}`,
      "vanished check": naming("a check was red, and has not been seen to pass", stillRed(situation, verdict)),
    }),
    ...holdsOnChange(situation, detail),
    ...holdsOnFeedback(situation),
  ];
  const earlier = ledger.approvals_before_takeover;
  const isLifted = (hold: Hold): boolean =>
    hold.kind === "inherited" ? earlier !== null && isApproved(situation, earlier) : isApproved(situation);
  return holds.filter((hold) => !(isLiftedByApproval(hold) && isLifted(hold)));
}

/** What people can do at any moment. A glance shows all of it. */
export function objections({ snapshot, ledger, options }: Situation): Hold[] {
  const { pull, opinions = [], standing } = snapshot;
  const issue = typeof snapshot.issue === "object" ? snapshot.issue : undefined;
  const labels = [...pull.labels, ...(issue?.labels ?? [])].filter((label) => isHoldLabel(label, options.hold_labels));
  const objectors = opinions.filter(({ is }) => is === "changes requested").map(({ by }) => by);
  const requested = "a reviewer has requested changes";
  return holdsFor({
    label: naming("a label holds it", [...new Set(labels)]),
    draft: pull.draft && "someone made the pull request a draft",
    "changes requested":
      naming(requested, objectors) || (standing?.reviewDecision === "CHANGES_REQUESTED" && requested),
    "edited issue": issue && digestOf(issue) !== ledger.issue?.digest && "the issue was edited after the agent read it",
  });
}

/** By a writer, and of the present head: an approval of an earlier one says nothing of what came after. */
export function isApproved({ snapshot: { opinions = [], pull }, ledger }: Situation, tooEarly: number[] = []): boolean {
  const outdated = [...tooEarly, ...(ledger.base === ledger.first_base ? [] : ledger.first_approvals)];
  return opinions.some(({ id, is, commit }) => is === "approval" && commit === pull.head.sha && !outdated.includes(id));
}

function holdsOnChange({ ledger, options }: Situation, detail: Detail): Hold[] {
  const { commits, changes, purged, commentedOutTests } = detail;
  const strangers = [...new Set(commits).difference(new Set([...ledger.made, ...purged]))];
  const dropped = ledger.dropped_tests.filter(
    (path) => !changes.some(({ after, isEmpty }) => after === path && !isEmpty),
  );
  const short = (list: string[]): string[] => list.map((commit) => commit.slice(0, 7));
  return holdsFor({
    "others' commits": naming(
      `the branch has ${count(strangers.length, "commit")} that no Run of this issue made`,
      short(strangers),
    ),
    "purged commit": naming(`it would bring back what someone took off ${ledger.base}`, short(purged)),
    "no change": changes.length === 0 && "the pull request changes no file",
    // The driver pushes no submodule, and without the token can't bring a private one up to date after a merge.
    submodule: naming("it moves a submodule to another commit", pathsOf(changes.filter((one) => one.isSubmodule))),
    "protected path": naming(
      "it changes a protected path",
      pathsOf(changes).filter(isProtected(options.protected_paths)),
    ),
    "deleted test": naming("it deletes a test", [...deletedTests(changes), ...dropped, ...commentedOutTests]),
  });
}

/** Under a ruleset, GitHub's own decision is reported to be empty even where reviews are required. */
function lacksReview({ rules, opinions = [], standing }: Snapshot): boolean {
  if (standing?.reviewDecision) return standing.reviewDecision === "REVIEW_REQUIRED";
  return opinions.filter(({ is }) => is === "approval").length < rules.requiredApprovals;
}

/** `Do-Not-Merge/wip`, `⛔ do not merge` and `:no_entry: do not merge` are all `do not merge`. */
function isHoldLabel(label: string, holdLabels: string[]): boolean {
  const plain = (name: string): string => name.toLowerCase().replace(/[^\p{L}\p{N}/]/gu, "") || name;
  const forms = [label, label.replace(/:[\w+-]+:/g, "")].map((form) => `${plain(form)}/`);
  return holdLabels.some((wanted) => forms.some((form) => form.startsWith(`${plain(wanted)}/`)));
}

function naming(what: string, names: string[]): string | false {
  return names.length > 0 && `${what} (${someOf(names)})`;
}
