import { needingRoom } from "../driver/disk.ts";
import type { StageName } from "../record/schema.ts";
import type { Run } from "./run.ts";
import { ciWatch } from "./stages/ci-watch.ts";
import { implement } from "./stages/implement.ts";
import { pullRequest } from "./stages/pull-request.ts";
import { repair } from "./stages/repair.ts";
import { resume } from "./stages/resume.ts";
import { securityReview } from "./stages/security-review.ts";
import { selfMerge } from "./stages/self-merge.ts";
import type { Next } from "./state.ts";
import { prepareWorkspace } from "./workspace.ts";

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

export async function runStages(run: Run): Promise<void> {
  const { driver, state } = run;
  driver.patient = true;
  const outlast = <T>(step: (run: Run) => Promise<T>): Promise<T> => driver.outlast(() => needingRoom(() => step(run)));
  if (!state.ending) await outlast(prepareWorkspace);
  while (!state.ending && run.stage !== "cleanup") {
    const next = await outlast(STAGES[run.stage]);
    if (typeof next !== "string") state.ending = next;
    else if (!state.ending) await run.enter(next);
  }
}
