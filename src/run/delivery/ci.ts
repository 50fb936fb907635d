import { MINUTE } from "../../base/time.ts";
import { latestAttempts } from "../../github/attempts.ts";
import { type Checks, readChecks } from "../../github/checks.ts";
import type { Pull } from "../../github/pulls.ts";
import type { Rules } from "../../github/rules.ts";
import { judge, type Verdict } from "../../github/verdict.ts";
import { currentStage } from "../../record/schema.ts";
import type { Run } from "../run.ts";

/** The time that checks get to appear. It starts again with anything that can start them. */
export class Grace {
  #since = Infinity;
  #cues: string | undefined;

  constructor(private readonly ms: number) {}

  get left(): number {
    return Math.max(0, Math.min(this.ms, this.#since + this.ms - performance.now()));
  }

  /** An edit or a change of draft state can start workflows, and a cancellation often precedes a successor. */
  observe(pull: Pull, checks: Checks): void {
    const cancelled = latestAttempts(checks).filter(({ state }) => state === "cancelled");
    const cues = JSON.stringify([pull.title, pull.body, pull.draft, cancelled.map(({ name }) => name).sort()]);
    if (cues !== this.#cues) this.#since = performance.now();
    this.#cues = cues;
  }
}

/** Judges the commit that the pull request is at. */
export async function readVerdict(run: Run, pull: Pull, rules: Rules, grace: Grace): Promise<Verdict> {
  const { rerun, checks_restarted_on } = run.state;
  const commit = pull.head.sha;
  // Measured before the read too, so that checks which appeared during a slow one aren't missed.
  const wasOver = grace.left === 0;
  const checks = await readChecks(run.repo, commit, pull.mergeable ? pull.merge_commit_sha : null);
  grace.observe(pull, checks);
  const graceOver = wasOver && grace.left === 0;
  return judge({
    checks,
    rules,
    graceOver,
    restarted: checks_restarted_on === commit,
    reruns: rerun?.commit === commit ? rerun.runs : [],
  });
}

/** Counted from the start of the stage, so a Restore doesn't reset it. */
export function isOverdue({ record, options }: Run): boolean {
  return Date.now() - Date.parse(currentStage(record)?.began_at ?? "") > options.ci.timeout_minutes * MINUTE;
}
