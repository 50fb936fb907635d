import { parseEnv } from "node:util";
import { Failure, LoggedOut, messageOf, TokenRejected, Unavailable } from "../base/errors.ts";
import { readIfPresent } from "../base/files.ts";
import { oneLine, shownEndOf } from "../base/text.ts";
import { home, secretsPath } from "../config/paths.ts";
import { appKeyPath } from "../config/settings.ts";
import { isPickups } from "../driver/options.ts";
import { secretsIn } from "../driver/secrets.ts";
import { readAppKey } from "../github/app.ts";
import type { Ending } from "../ledger/schema.ts";
import { sweep } from "../proc/sweep.ts";
import { takeSteps } from "../run/loop.ts";
import { isHostTrouble, kindOfRun, pauseForTrouble } from "../run/pause.ts";
import type { Run } from "../run/run.ts";
import { cleanup } from "../run/stages/cleanup.ts";
import { keepAsking } from "../run/wanted.ts";
import { HarnessHome } from "../session/harness-home.ts";
import { OutOfResumes } from "../session/trouble.ts";
import { conclude, suspend } from "./close.ts";
import { waitForTurn } from "./queue.ts";
import { Blocked } from "./start/blocked.ts";
import { afterTaking, ClaimedElsewhere } from "./start/claiming.ts";

/** Drives a Run from its current step to its outcome, or until it has to be left for a Restore. */
export async function drive(run: Run): Promise<void> {
  const { driver } = run;
  let isNews = true;
  try {
    learnSecrets(run);
    driver.patient = true;
    if (run.restored && !run.state.lacks_claim) await resumeClaim(run);
    using _asking = keepAsking(run);
    if (run.state.step.at === "queued") await waitForTurn(run);
    await takeSteps(run);
  } catch (error) {
    await sweep([driver.mark]).catch((failure) => run.log.warn(messageOf(failure)));
    // After a signal or an ending, the error is only the step being cut short.
    if (!driver.signal.aborted) {
      const cause = oneLine(run.log.redact(messageOf(error)));
      const output = error instanceof Failure ? shownEndOf(error.output) : undefined;
      if (error instanceof TokenRejected) return suspend(run, cause, "needs a login");
      const neverWorked = error instanceof OutOfResumes && !run.hasWorked;
      const pausesPickup = isPickups(run.options) && (isHostTrouble(error) || neverWorked);
      if (run.restored && error instanceof Unavailable && !(pausesPickup && error instanceof LoggedOut)) {
        return suspend(run, cause, error instanceof LoggedOut ? "needs a login" : "doesn't count");
      }
      if (pausesPickup) {
        isNews = pauseForTrouble(cause, kindOfRun(run.record));
        run.end(endingForPause(cause, output, neverWorked && isNews));
      }
      if (error instanceof Blocked || error instanceof ClaimedElsewhere)
        run.end({ outcome: "interrupted", cause, needs_person: error instanceof Blocked });
      run.noteFailure(cause);
      run.end({ outcome: "failed", cause, output });
    }
  }

  try {
    const ending = run.ending && !driver.shuttingDown ? await cleanup(run, run.ending) : undefined;
    if (ending && !driver.shuttingDown) await conclude(run, ending, isNews);
    else await suspend(run, "shut down", "counts");
  } catch (error) {
    if (!(error instanceof TokenRejected)) throw error;
    await suspend(run, oneLine(run.log.redact(error.message)), "needs a login");
  }
}

async function resumeClaim(run: Run): Promise<void> {
  const { driver, claim, ledger, connection, options } = run;
  const pushed = await driver.retryTransient(() => claim.resume(ledger));
  if (pushed.is === "refused") await afterTaking(pushed, connection, run.issueNumber, options);
  if (!run.ending) run.statusComment?.show(run.statusText());
}

/** Before any step, since a Run may push with no launch of its own. */
function learnSecrets({ driver, options, settings }: Run): void {
  const keyFile = appKeyPath(settings);
  if (keyFile) driver.learn(secretsIn({ "the App's key": readAppKey(keyFile) }));
  if (keyFile && !options.sandbox.enabled) driver.log.warn(`without the Sandbox, the agent can read ${keyFile}`);
  driver.learn(secretsIn(parseEnv(readIfPresent(secretsPath(home())) ?? "")));
  driver.learn(new HarnessHome(driver.env, options).secrets);
}

/** An issue that may itself be what breaks the Harness fails. Handing it back would pause every host for good. */
function endingForPause(cause: string, output: string | undefined, isSuspect: boolean): Ending {
  return isSuspect
    ? { outcome: "failed", cause: `${cause}. Its agent never got to work, so Pickup is paused on this host` }
    : { outcome: "interrupted", cause: `Pickup is paused on this host: ${cause}`, output, is_host_trouble: true };
}
