// What follows when a Session ends without finishing: a Resume, a wait, or the end of the Run.

import { Failure, LoggedOut, NotTheIssuesFault, Unavailable } from "../base/errors.ts";
import { count } from "../base/text.ts";
import { DAY, MINUTE, SECOND, timestamp } from "../base/time.ts";
import { sleep } from "../base/wait.ts";
import type { Trouble } from "../harness/adapter.ts";
import { ADAPTERS } from "../harness/adapters.ts";
import type { SessionEnd } from "../harness/runner.ts";
import { permissionHint } from "./events.ts";
import type { Session } from "./session.ts";
import { isAttachmentDue, sitOutAttachment } from "./steering.ts";

export const MOST_RESUMES = 4;
const MOST_OVERLOADS = 100;
/** A reset further off than this is a misreading. */
const LONGEST_LIMIT = 32 * DAY;
/** In a shutdown the Harness may get its signal first. This gives the driver's time to arrive. */
const SIGNAL_LAG = SECOND;

const TOO_LONG = "Your last message ran past the limit on output, and was cut off. Work in smaller pieces.";

/** Before the agent has done anything, that may be the fault of the issue or of the host. */
export class OutOfResumes extends Failure {}

/** Returns once the Session should be launched again. */
export async function afterTrouble(
  session: Session,
  end: Exclude<SessionEnd, { how: "finished" | "interrupted" }>,
): Promise<void> {
  const { driver, options } = session.host;
  const { harness, session: limits } = options;
  switch (end.how) {
    case "timed out":
      throw new Failure(`the Session ran out of time: session.timeout_minutes is ${limits.timeout_minutes}`);
    case "silent":
      return resumeBecause(session, `it was silent for ${limits.silence_minutes} min (session.silence_minutes)`);
    case "failed":
      // A turn that ran to its failure is on record, prompt and all. That is content enough for a first binding.
      session.entry.conversation ??= end.conversation ?? null;
      return afterFailure(session, { ...end.trouble, message: driver.log.redact(end.trouble.message) });
    case "did not start": {
      await sleep(SIGNAL_LAG, driver.signal);
      const message = `${harness} exited with ${end.code} as it started: ${end.complaint}`;
      throw end.programMissing ? new Unavailable(message) : new NotTheIssuesFault(message);
    }
    case "no result":
      await sleep(SIGNAL_LAG, driver.signal);
      return resumeBecause(
        session,
        (end.code ?? Infinity) > 128 ? "it was killed" : `it exited with ${end.code} and no result`,
      );
  }
}

async function afterFailure(session: Session, trouble: Trouble): Promise<void> {
  const { driver, options } = session.host;
  const { harness, model } = options;
  const { message } = trouble;
  switch (trouble.kind) {
    case "login":
      throw new LoggedOut(`${harness} is not logged in (${message}). On this host, ${ADAPTERS[harness].login}.`);
    case "billing":
      throw new NotTheIssuesFault(
        `${harness}'s account can't pay for the Session (${message}). Add credit, or raise its limit.`,
      );
    case "model":
      throw new NotTheIssuesFault(
        `${harness} doesn't know the Model ${model ?? "that it has as its default"} (${message}). ` +
          `Name another with --model or harness.${harness}.model.`,
      );
    case "permission":
      throw new NotTheIssuesFault(`${harness} is denied permission: ${message}. ${permissionHint(options)}`);
    case "refusal":
      throw new Failure(`the Model refused the task (${message}). Reword the issue, or name another Model.`);
    case "budget":
      session.host.budget.ensureSomeIsLeft();
      throw new Failure(
        `${harness} has spent what its flags allow (${message}). Raise that, or run it again to go on.`,
      );
    case "too long":
      return resumeBecause(session, "a message of its own was too long", TOO_LONG);
    case "usage limit":
    case "overload":
      return waitOut(session, trouble);
    case "no conversation":
    case "other":
      await sleep(SIGNAL_LAG, driver.signal);
      return resumeBecause(session, `it failed (${message})`);
  }
}

export async function resumeBecause(
  { host, open, entry }: Session,
  why: string,
  reason = `Your last run ended early: ${why}.`,
): Promise<void> {
  if (entry.resumes >= MOST_RESUMES) {
    throw new OutOfResumes(`the Session didn't finish in ${count(MOST_RESUMES, "Resume")}; the last time ${why}`);
  }
  entry.resumes++;
  open.resume_reason = reason;
  host.driver.log.info(`The Session needs a Resume: ${why}`);
  await host.show("Resume", "anew");
}

/** The provider's trouble is not the issue's, so it costs none of the Session's Resumes or time. */
async function waitOut(session: Session, { kind, message, resetsAt }: Trouble): Promise<void> {
  const { host, open } = session;
  const limited = kind === "usage limit";
  const before = open.setbacks?.kind === kind ? open.setbacks.count : 0;
  if (!limited && before >= MOST_OVERLOADS) throw new Unavailable(`the model's service stayed down (${message})`);
  const [first, longest] = limited ? [30 * SECOND, 15 * MINUTE] : [SECOND, 5 * MINUTE];
  const paced = Date.now() + Math.min(first * 2 ** before, longest);
  const trusted = resetsAt !== undefined && resetsAt > Date.now() && resetsAt < Date.now() + LONGEST_LIMIT;
  const what = limited ? "usage limit reached" : "the model's service is overloaded or can't be reached";
  open.setbacks = { kind, count: before + 1 };
  const until = trusted ? resetsAt : paced;
  open.wait = { reason: `${what} (${message})`, until: timestamp(until), ms: until - Date.now() };
  open.resume_reason = `Your last run was paused: ${what}.`;
  await sitOutWait(session);
  await host.show("Resume");
}

/** A person who attaches need not wait too. */
export async function sitOutWait(session: Session): Promise<void> {
  const { host, open } = session;
  while (open.wait) {
    const until = Date.parse(open.wait.until);
    // A clock that has been set back since must not make it longer than it was.
    const ms = Math.min(until - Date.now(), open.wait.ms ?? LONGEST_LIMIT);
    await host.driver.wait(ms, open.wait.reason, until, () => isAttachmentDue(session));
    if (isAttachmentDue(session)) await sitOutAttachment(session);
    else open.wait = null;
  }
}
