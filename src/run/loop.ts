import { messageOf, Unavailable } from "../base/errors.ts";
import { redact } from "../base/redact.ts";
import { oneLine } from "../base/text.ts";
import { sweep } from "../proc/sweep.ts";
import type { StageName } from "../record/schema.ts";
import { conclude, suspend } from "./ending.ts";
import { prepareWorkspace } from "./prepare.ts";
import type { Run } from "./run.ts";
import { ciWatch } from "./stages/ci-watch.ts";
import { cleanup } from "./stages/cleanup.ts";
import { implement } from "./stages/implement.ts";
import { pullRequest } from "./stages/pull-request.ts";
import { repair } from "./stages/repair.ts";
import { resume } from "./stages/resume.ts";
import { securityReview } from "./stages/security-review.ts";
import { selfMerge } from "./stages/self-merge.ts";
import type { Next } from "./state.ts";

/**
 * A stage can be entered twice: it looks at the record, git and GitHub, does what is still missing, and names what is
 * next. So a new Run, a restored Run and a retry after an outage all take this one path.
 */
const STAGES: Record<Exclude<StageName, "cleanup">, (run: Run) => Promise<Next>> = {
  implement,
  Resume: resume,
  "Security review": securityReview,
  "pull request": pullRequest,
  "CI watch": ciWatch,
  Repair: repair,
  "Self-merge": selfMerge,
};

/** Drives a Run from its current stage to its outcome, or until it has to be left for a Restore. */
export async function drive(run: Run): Promise<void> {
  const { driver, state } = run;
  // Recorded at once, so that a Run that a person stopped stays stopped, whatever happens next.
  const noteInterruption = (): void => {
    if (driver.stoppedBy !== "a person" || state.ending) return;
    state.ending = { outcome: "interrupted", cause: `stopped by a person at ${run.stage}` };
    run.save();
  };
  noteInterruption();
  driver.signal.addEventListener("abort", noteInterruption);

  try {
    await runStages(run);
  } catch (error) {
    await sweep([driver.mark]);
    const cause = oneLine(redact(messageOf(error), driver.token));
    if (!driver.stoppedBy && run.restored && error instanceof Unavailable) return suspend(run, cause, "doesn't count");
    if (!driver.stoppedBy) state.ending = { outcome: "failed", cause };
  }

  const shuttingDown = (): boolean => driver.stoppedBy === "a shutdown";
  if (!shuttingDown()) await cleanup(run);
  return shuttingDown() || !state.ending ? suspend(run, "shut down", "counts") : conclude(run, state.ending);
}

async function runStages(run: Run): Promise<void> {
  const { driver, state } = run;
  driver.patient = true;
  if (!state.ending) await driver.outlast(() => prepareWorkspace(run));
  while (!state.ending && run.stage !== "cleanup") {
    const stage = STAGES[run.stage];
    const next = await driver.outlast(() => stage(run));
    if (typeof next !== "string") state.ending = next;
    else if (!state.ending) await run.enter(next);
  }
}
