import { Failure } from "../../base/errors.ts";
import { count, someOf } from "../../base/text.ts";
import { SECOND, sleep } from "../../base/time.ts";
import type { Pull } from "../../github/pulls.ts";
import { readRules } from "../../github/rules.ts";
import type { Verdict } from "../../github/verdict.ts";
import { Grace, isOverdue, readVerdict } from "../delivery/ci.ts";
import { mergeabilityIsKnown, reconcilePull } from "../delivery/pull.ts";
import { afterRed, requestReruns } from "../delivery/red.ts";
import { awaitsReview } from "../delivery/security.ts";
import type { Run } from "../run.ts";
import type { Next } from "../state.ts";

/** Watches the pushed commit until it is green or red. */
export async function ciWatch(run: Run): Promise<Next> {
  const { ci } = run.options;
  run.repo.client.forget();
  await requestReruns(run);
  const grace = new Grace(ci.grace_seconds * SECOND);
  using waiting = run.driver.waitingLine();
  let rules = await readRules(run.repo, run.record.base_branch);
  let unconfirmed: Verdict["is"] | undefined;

  for (;;) {
    const sighting = await reconcilePull(run);
    if (sighting.is === "changed") return sighting.next;
    const pull = sighting.is === "current" ? sighting.pull : undefined;
    const verdict = pull && (await readVerdict(run, pull, rules, grace));

    if (!verdict || verdict.is === "pending" || (verdict.is !== "red" && !mergeabilityIsKnown(pull))) {
      unconfirmed = undefined;
    } else if (verdict.is !== unconfirmed) {
      // The lists are read one by one and may disagree, so a verdict stands only once it has been read twice.
      unconfirmed = verdict.is;
      rules = await readRules(run.repo, run.record.base_branch);
      continue;
    } else {
      const next = await (verdict.is === "red"
        ? afterRed(run, verdict)
        : afterGreen(run, verdict.is === "green", pull));
      if (next) return next;
    }

    const awaited = whatIsAwaited(verdict);
    // After a long Restore the time is up at once, but the checks still get their grace period.
    if (isOverdue(run) && (grace.left === 0 || !verdict)) {
      throw new Failure(
        `CI did not finish within ${ci.timeout_minutes} min (ci.timeout_minutes); still waiting for ${awaited}`,
      );
    }
    waiting.set(`for ${awaited}`);
    await sleep(Math.min(ci.poll_seconds * SECOND, grace.left || Infinity), run.driver.signal);
    // Only where the rules are what it waits on: reading them costs quota whenever the Base branch has moved.
    if (verdict?.is === "pending" && (verdict.missing.length > 0 || !rules.complete)) {
      rules = await readRules(run.repo, run.record.base_branch);
    }
  }
}

async function afterGreen(run: Run, tested: boolean, pull: Pull): Promise<Next> {
  run.log.info(tested ? "CI is green" : "No checks appeared, or all were skipped");
  // A person may have asked for a review when they restored the Run.
  if (await awaitsReview(run)) return "Security review";
  if (run.options.merge) return "Self-merge";
  const remarks = [
    !tested && "no checks appeared or ran, so CI has not tested it",
    pull.draft && "someone made the pull request a draft",
    ...run.state.holds,
  ];
  return { outcome: "ready for review", cause: remarks.filter(Boolean).join("; ") || null };
}

function whatIsAwaited(verdict: Verdict | undefined): string {
  if (!verdict) return "GitHub to show the pushed commit";
  if (verdict.is === "red") return "the other checks to finish";
  if (verdict.is !== "pending") return "GitHub to tell whether the branch can be merged";
  const { running, missing, unreadable } = verdict;
  const parts = [
    running.length > 0 && `${count(running.length, "check")} to finish (${someOf(running)})`,
    missing.length > 0 && `${count(missing.length, "required check")} to appear (${someOf(missing, 20)})`,
    unreadable.length > 0 && `${unreadable.join(" and ")} to be readable (the token lacks that permission)`,
  ];
  return parts.filter(Boolean).join(", and ") || "the grace period, in case more checks appear";
}
