import { count, someOf } from "../../base/text.ts";
import { latestAttempts } from "../../github/attempts.ts";
import { readChecks } from "../../github/checks.ts";
import type { Standing } from "../../github/merge.ts";
import type { Pull } from "../../github/pulls.ts";
import type { Rules } from "../../github/rules.ts";
import type { Run } from "../run.ts";
import type { Ending } from "../state.ts";

export interface MergeFacts {
  pull: Pull;
  standing: Standing;
  rules: Rules;
  baseTip: string;
  /** False if no check appeared on the commit. */
  tested: boolean;
}

export function held(cause: string): Ending {
  return { outcome: "review required", cause };
}

/** Why this merge is a person's to make. A token that may bypass the rules is never left to find out. */
export async function reasonsToHold(run: Run, facts: MergeFacts): Promise<string[]> {
  const { pull, standing, rules, baseTip } = facts;
  const strangers = run.ledger.strangersAmong(await run.cache.commitsOnlyIn(pull.head.sha, [baseTip]));
  const short = someOf(strangers.map((commit) => commit.slice(0, 7)));
  const changes = await run.cache.changes(baseTip, pull.head.sha);
  // The driver pushes no submodule, and without the token can't bring a private one up to date after a merge.
  const submodules = changes.filter(({ isSubmodule }) => isSubmodule).map(({ path }) => path);
  const review = standing.reviewDecision;
  const reasons = [
    ...run.state.holds,
    strangers.length > 0 &&
      `the branch has ${count(strangers.length, "commit")} that no Run of this issue made (${short})`,
    changes.length === 0 && "the pull request changes no file",
    submodules.length > 0 && `it moves a submodule to another commit (${someOf(submodules)})`,
    pull.draft && "someone made the pull request a draft",
    review === "CHANGES_REQUESTED" && "a reviewer has requested changes",
    (review === "REVIEW_REQUIRED" || (rules.requiredApprovals > 0 && !review)) && "the Base branch requires a review",
    !facts.tested &&
      (await showsSignsOfCi(run, facts)) &&
      "no checks appeared or ran, although the repository seems to have CI",
  ];
  return reasons.filter((reason) => typeof reason === "string");
}

async function showsSignsOfCi({ cache, repo }: Run, { pull, rules, baseTip }: MergeFacts): Promise<boolean> {
  if (rules.requiredWorkflows) return true;
  for (const commit of [pull.head.sha, baseTip]) {
    if ((await cache.filesIn(commit, ".github/workflows")).some((file) => /\.ya?ml"?$/i.test(file))) return true;
  }
  // The tip may be too new to have checks yet.
  for (const commit of new Set([baseTip, await cache.mergeBase(pull.head.sha, baseTip)])) {
    const checks = await readChecks(repo, commit);
    if (checks.unreadable.length > 0 || latestAttempts(checks).length > 0) return true;
  }
  return false;
}
