import { Failure } from "../../base/errors.ts";
import type { Watcher } from "../../pull/act.ts";
import type { Result } from "../../pull/delivery.ts";
import { FeedbackReader } from "../../pull/feedback/read.ts";
import { watchPull } from "../../pull/watch.ts";
import type { Run } from "../run.ts";
import type { Step } from "../state.ts";
import { endingByLabel } from "../wanted.ts";

/** The stages `CI watch` and `Self-merge`, which are one loop. */
export async function ciWatch(
  run: Run,
  step: Step & { at: "watch" },
  prepareWorkspace: () => Promise<void>,
): Promise<Result> {
  const { driver, options, repository, repo, issueNumber, cache, workspace, ledger } = run;
  if (!ledger.pull) throw new Failure("the Ledger has no pull request to watch");
  run.slot[Symbol.dispose]();
  const watcher: Watcher = {
    driver,
    options,
    repository,
    repo,
    issueNumber,
    cache,
    workspace,
    ledger,
    prepareWorkspace,
    identity: run.identity,
    tried: run.state.tried,
    claim: run.claim,
    turn: run.turn,
    async ensureStillOurs() {
      await run.claim.confirm("just now");
      const ending = await endingByLabel(run);
      if (ending) run.end(ending);
      driver.signal.throwIfAborted();
    },
    mailbox: run.mailbox,
    feedbackReader: new FeedbackReader(run),
    show: (stage, anew) => run.show(stage, anew),
    save: () => run.save(),
    noteWaited(seconds) {
      if (seconds !== step.waited_seconds) run.recorder.saveSoon();
      step.waited_seconds = seconds;
    },
  };
  return watchPull(watcher, ledger.pull.number, step.waited_seconds);
}
