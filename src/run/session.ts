import { totalmem } from "node:os";
import { streamRedactor } from "../base/redact.ts";
import { MINUTE, SECOND, timestamp } from "../base/time.ts";
import { lockPath } from "../config/paths.ts";
import { ADAPTERS } from "../harness/adapters.ts";
import { runSession, type SessionEnd } from "../harness/runner.ts";
import { noUsage } from "../harness/usage.ts";
import { type Lock, waitForLock } from "../proc/lock.ts";
import { promptPath, sessionLogPath } from "../record/layout.ts";
import { currentStage, type Session } from "../record/schema.ts";
import { childEnvironment } from "./environment.ts";
import { resumePrompt } from "./prompts.ts";
import type { Run } from "./run.ts";
import { noteEvent } from "./session-events.ts";
import type { OpenSession } from "./state.ts";

const MEMORY_PER_SESSION = 2 * 1024 ** 3;

/** The Session under way: its private part and its public part. */
export interface Current {
  open: OpenSession;
  session: Session;
}

export function currentSession({ state, record }: Run): Current {
  const session = record.sessions.at(-1);
  if (!state.session || !session) throw new Error("no Session is under way");
  return { open: state.session, session };
}

export function openSession(run: Run, stage: OpenSession["stage"], prompt: string): void {
  const { record, state } = run;
  const name = stage.toLowerCase().replace(" ", "-");
  const number = record.sessions.filter(({ kind }) => kind.startsWith(name)).length + 1;
  const kind = number > 1 || stage === "Repair" ? `${name}-${number}` : name;
  const log = sessionLogPath(run.address, kind);

  run.recorder.attach(promptPath(run.address, kind), prompt);
  const usage = noUsage();
  record.sessions.push({
    kind,
    log,
    began_at: timestamp(),
    conversation: null,
    model: null,
    resumes: 0,
    active_seconds: 0,
    usage,
  });
  state.session = {
    stage,
    previous_conversation: null,
    reported: noUsage(),
    resume_reason: null,
    told: [],
    setbacks: 0,
    wait: null,
    denied: false,
    result: null,
  };
}

/** Runs the Harness once: in the Session's conversation, else in the one before, else in a new one. */
export async function converse(run: Run): Promise<SessionEnd> {
  const { open, session } = currentSession(run);
  const reason = open.resume_reason;
  using _slot = await takeSlot(run);

  // A binding is only replaced by a conversation with content, so one that fails here can still be tried later.
  for (const conversation of [session.conversation, open.previous_conversation].filter((id) => id !== null)) {
    const end = await launch(run, conversation, reason);
    if (!couldNotResume(end)) return end;
    run.log.warn(`the conversation ${conversation} can't be resumed`);
  }
  if (session.conversation) run.log.info("Starting a fresh conversation in the same Workspace, with the whole task");
  open.reported = noUsage();
  return await launch(run, null, reason);
}

/** It said why on stderr and left before its stream began: not a kill, which a Resume would mend. */
export function failedToStart(end: SessionEnd): boolean {
  return end.how === "killed" && !end.spoke && (end.exit.code ?? 128) < 128 && end.exit.stderr.trim() !== "";
}

function couldNotResume(end: SessionEnd): boolean {
  return failedToStart(end) || (end.how === "failed" && end.trouble.kind === "no conversation");
}

async function takeSlot({ settings, driver }: Run): Promise<Lock> {
  const memory = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  const slots = settings.host.max_sessions ?? Math.max(2, Math.floor(memory / MEMORY_PER_SESSION));
  const paths = Array.from({ length: Math.min(slots, 10_000) }, (_, index) => lockPath(`session-${index + 1}`));
  using waiting = driver.waitingLine();
  const reason = `for a Session slot; host.max_sessions allows ${slots} at once`;
  return await waitForLock(paths, driver.signal, () => waiting.set(reason));
}

async function launch(run: Run, conversation: string | null, reason: string | null): Promise<SessionEnd> {
  const { driver, options, record, recorder } = run;
  const { open, session } = currentSession(run);
  const task = run.read(promptPath(run.address, session.kind));

  // A crash may have cut the log's last line short.
  if (reason !== null) await endLastLine(run, session.log);
  open.resume_reason = "The host or the program supervising you stopped, and has been restarted.";
  record.session_log = session.log;
  Object.assign(currentStage(record) ?? {}, { session_log: session.log });
  record.activity = { text: `${options.harness} started`, at: timestamp(), tool_running: false };
  await run.save();
  run.log.info(`${conversation ? `Resuming ${conversation} in` : "Starting"} ${options.harness}`);

  const [began, activeBefore] = [performance.now(), session.active_seconds];
  const clock = (): void => {
    session.active_seconds = activeBefore + Math.round(performance.now() - began) / SECOND;
  };
  const redacted = streamRedactor(driver.token);
  try {
    return await runSession({
      adapter: ADAPTERS[options.harness],
      executable: run.state.executable,
      launch: {
        workspace: run.workspace.path,
        model: options.model,
        effort: options.effort,
        permissionArgs: options.permission_args,
        conversation,
      },
      prompt: reason === null ? task : resumePrompt(reason, task, conversation !== null),
      env: childEnvironment(driver.mark, driver.token, options.pass_env),
      mark: driver.mark,
      silenceMs: options.session.silence_minutes * MINUTE,
      timeLeftMs: options.session.timeout_minutes * MINUTE - activeBefore * SECOND,
      signal: driver.signal,
      onOutput: (chunk) => recorder.append(session.log, redacted(chunk)),
      onEvent: (event, progress) => {
        clock();
        noteEvent(run, { open, session }, event, progress);
      },
    });
  } finally {
    clock();
    recorder.append(session.log, redacted(new Uint8Array()));
    record.activity = null;
  }
}

async function endLastLine({ recorder }: Run, log: string): Promise<void> {
  const file = Bun.file(log);
  const last =
    file.size > 0
      ? await file
          .slice(file.size - 1)
          .text()
          .catch(() => "\n")
      : "\n";
  if (last !== "\n") recorder.append(log, "\n");
}
