import { LoggedOut, messageOf, Unavailable } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { sweep } from "../proc/sweep.ts";
import { takeSteps } from "../run/loop.ts";
import type { Run } from "../run/run.ts";
import { cleanup } from "../run/stages/cleanup.ts";
import { conclude, suspend } from "./close.ts";

/** Drives a Run from its current step to its outcome, or until it has to be left for a Restore. */
export async function drive(run: Run): Promise<void> {
  const { driver } = run;
  try {
    await takeSteps(run);
  } catch (error) {
    await sweep([driver.mark]).catch((failure) => run.log.warn(messageOf(failure)));
    // After a signal or an ending, the error is only the step being cut short.
    if (!driver.signal.aborted) {
      const cause = oneLine(run.log.redact(messageOf(error)));
      if (run.restored && error instanceof Unavailable) {
        return suspend(run, cause, error instanceof LoggedOut ? "needs a login" : "doesn't count");
      }
      run.end({ outcome: "failed", cause });
    }
  }

  const ending = run.ending && !driver.shuttingDown ? await cleanup(run, run.ending) : undefined;
  return ending && !driver.shuttingDown ? conclude(run, ending) : suspend(run, "shut down", "counts");
}
