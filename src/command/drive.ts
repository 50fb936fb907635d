import { messageOf, Unavailable } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { sweep } from "../proc/sweep.ts";
import { runStages } from "../run/loop.ts";
import type { Run } from "../run/run.ts";
import { cleanup } from "../run/stages/cleanup.ts";
import { conclude, suspend } from "./close.ts";

/** Drives a Run from its current stage to its outcome, or until it has to be left for a Restore. */
export async function drive(run: Run): Promise<void> {
  const { driver, state } = run;
  try {
    await runStages(run);
  } catch (error) {
    await sweep([driver.mark]).catch((failure) => run.log.warn(messageOf(failure)));
    // After a signal, the error is only the stage being cut short.
    if (!driver.signal.aborted) {
      const cause = oneLine(run.log.redact(messageOf(error)));
      if (run.restored && error instanceof Unavailable) return suspend(run, cause, "doesn't count");
      state.ending = { outcome: "failed", cause };
    }
  }

  if (state.ending && !driver.shuttingDown) await cleanup(run, state.ending);
  return state.ending && !driver.shuttingDown ? conclude(run, state.ending) : suspend(run, "shut down", "counts");
}
