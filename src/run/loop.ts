import { needingRoom } from "../driver/disk.ts";
import type { Result } from "../pull/delivery.ts";
import { awaitsReview } from "../pull/publish.ts";
import { leaveTurn } from "../pull/turn.ts";
import { waitUntilDetached } from "../session/steering.ts";
import type { Run } from "./run.ts";
import { ciWatch } from "./stages/ci-watch.ts";
import { implement } from "./stages/implement.ts";
import { pullRequest } from "./stages/pull-request.ts";
import { repair } from "./stages/repair.ts";
import { revision } from "./stages/revision.ts";
import { securityReview } from "./stages/security-review.ts";
import type { Step } from "./state.ts";
import { nextStep, stageOf } from "./transitions.ts";
import { preparerOf } from "./workspace.ts";

/**
 * A step can be taken twice: it looks at the Ledger, git and GitHub, and does what is still missing. So a new Run, a
 * restored Run and a retry after an outage all take this one path. It returns once the Run has its ending.
 */
export async function takeSteps(run: Run): Promise<void> {
  const { driver } = run;
  // A person may have stayed attached through a Restore.
  if (run.stage === "attached") await waitUntilDetached(run.record, driver);
  const prepareWorkspace = preparerOf(run);
  while (!run.ending) {
    await driver.retryTransient(() => needingRoom(async () => advance(run, await take(run, prepareWorkspace))));
  }
}

async function take(run: Run, prepareWorkspace: () => Promise<void>): Promise<Result | { is: "lost" }> {
  const { step } = run.state;
  if (step.at === "end") return { is: "ended", ending: step.ending };
  if (step.at === "queued") throw new Error("the Run has not left the queue");
  if (step.at === "watch") return ciWatch(run, step, prepareWorkspace);
  await prepareWorkspace();
  if (step.at === "implement") return implement(run, step);
  if (run.ledger.work === null) return { is: "lost" };
  if (step.at === "Security review") return securityReview(run, step);
  if (step.at === "Revision") return revision(run, step);
  return step.at === "Repair" ? repair(run, step) : pullRequest(run);
}

async function advance(run: Run, result: Result | { is: "lost" }): Promise<void> {
  const { tried, step: last } = run.state;
  run.slot[Symbol.dispose]();
  const step: Step = nextStep(result, {
    awaitsReview: result.is === "unpublished" && (await awaitsReview(run)),
    question: run.ledger.question,
    tried,
    mostRepairs: run.options.ci.max_repairs,
  });
  // Other Runs must not wait for their turn to merge through a Revision or a cleanup.
  if (step.at === "Revision" || step.at === "end") leaveTurn(run.turn);
  if (step.at === "Repair") tried.repairs++;
  // No agent is going to work on the conflict.
  else if (result.is === "broken" && result.isFresh) await run.workspace.abortMerge();
  await run.goTo(step, stageOf(step, last.at === "Repair" && run.ledger.pull !== null));
}
