// What follows when a Session ends without finishing: a Resume, a wait, or the end of the Run.
import { Failure, Unavailable } from "../base/errors.ts";
import { count, oneLine } from "../base/text.ts";
import { DAY, MINUTE, SECOND, sleep, timestamp } from "../base/time.ts";
import type { Trouble } from "../harness/adapter.ts";
import { ADAPTERS } from "../harness/adapters.ts";
import type { SessionEnd } from "../harness/runner.ts";
import type { Run } from "./run.ts";
import { currentSession, failedToStart } from "./session.ts";
import { permissionHint } from "./session-events.ts";
import type { Next } from "./state.ts";

export const MOST_RESUMES = 4;
const MOST_OVERLOADS = 20;
/** A reset further off than this is a misreading. */
const LONGEST_LIMIT = 32 * DAY;
/** In a shutdown the Harness may get its signal first. This gives the driver's time to arrive. */
const SIGNAL_LAG = SECOND;

/** Names the next stage, or nothing if the Session should simply be launched again. */
export async function afterTrouble(run: Run, end: Exclude<SessionEnd, { how: "finished" }>): Promise<Next | undefined> {
  const { harness, session: limits } = run.options;
  switch (end.how) {
    case "timed out":
      throw new Failure(`the Session ran out of time: session.timeout_minutes is ${limits.timeout_minutes}`);
    case "silent":
      return resumeBecause(run, `it was silent for ${limits.silence_minutes} min (session.silence_minutes)`);
    case "failed":
      currentSession(run).session.conversation ??= end.conversation ?? null;
      return afterFailure(run, end.trouble);
    case "killed": {
      await sleep(SIGNAL_LAG, run.driver.signal);
      const stderr = oneLine(end.exit.stderr.slice(-500));
      if (failedToStart(end)) throw new Unavailable(`${harness} exited with ${end.exit.code} as it started: ${stderr}`);
      const { code } = end.exit;
      return resumeBecause(run, code === null || code > 128 ? "it was killed" : `it exited with ${code} and no result`);
    }
  }
}

async function afterFailure(run: Run, trouble: Trouble): Promise<Next | undefined> {
  const { harness, model } = run.options;
  const { message } = trouble;
  switch (trouble.kind) {
    case "login":
      throw new Unavailable(`${harness} is not logged in (${message}). On this host, ${ADAPTERS[harness].login}.`);
    case "billing":
      throw new Unavailable(`${harness}'s account can't pay for the Session (${message}). Add credit to it.`);
    case "model":
      throw new Failure(
        `${harness} doesn't know the Model ${model ?? "that it has as its default"} (${message}). ` +
          `Name another with --model or harness.${harness}.model.`,
      );
    case "permission":
      throw new Failure(
        `${harness} was denied permission: its auto mode can't work behind a gateway. ${permissionHint(run)}`,
      );
    case "usage limit":
    case "overload":
      return waitOut(run, trouble);
    case "no conversation":
    case "other":
      await sleep(SIGNAL_LAG, run.driver.signal);
      return resumeBecause(run, `it failed (${message})`);
  }
}

export function resumeBecause(run: Run, why: string, reason = `Your last run ended early: ${why}.`): Next {
  const { open, session } = currentSession(run);
  if (session.resumes >= MOST_RESUMES) {
    throw new Failure(`the Session didn't finish in ${count(MOST_RESUMES, "Resume")}; the last time ${why}`);
  }
  session.resumes++;
  open.resume_reason = reason;
  run.log.info(`The Session needs a Resume: ${why}`);
  return "Resume";
}

/** The provider's trouble is not the issue's, so it costs none of the Session's Resumes or time. */
async function waitOut(run: Run, { kind, message, resetsAt }: Trouble): Promise<Next | undefined> {
  const { open } = currentSession(run);
  const limited = kind === "usage limit";
  if (!limited && open.setbacks >= MOST_OVERLOADS)
    throw new Unavailable(`the model's service stayed down (${message})`);
  const [first, longest] = limited ? [30 * SECOND, 15 * MINUTE] : [SECOND, 5 * MINUTE];
  const paced = Date.now() + Math.min(first * 2 ** open.setbacks, longest);
  const trusted = resetsAt !== undefined && resetsAt > Date.now() && resetsAt < Date.now() + LONGEST_LIMIT;
  const what = limited ? "usage limit reached" : "the model's service is overloaded or can't be reached";
  open.setbacks++;
  open.wait = { reason: `${what} (${message})`, until: timestamp(trusted ? resetsAt : paced) };
  open.resume_reason = `Your last run was paused: ${what}.`;
  await sitOutWait(run);
  return run.stage === "Resume" ? undefined : "Resume";
}

export async function sitOutWait(run: Run): Promise<void> {
  const { open } = currentSession(run);
  if (open.wait) await run.driver.waitUntil(Date.parse(open.wait.until), open.wait.reason);
  open.wait = null;
}
