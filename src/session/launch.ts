import { existsSync } from "node:fs";
import { streamRedactor } from "../base/redact.ts";
import { someOf } from "../base/text.ts";
import { MINUTE, SECOND, sleep, timestamp } from "../base/time.ts";
import { givenPath } from "../config/paths.ts";
import { findTraced, isKnownSecret, type Secrets, traceOf } from "../driver/secrets.ts";
import { ADAPTERS } from "../harness/adapters.ts";
import { runSession, type SessionEnd } from "../harness/runner.ts";
import { Meter, noUsage } from "../harness/usage.ts";
import { remember } from "../ledger/ledger.ts";
import type { Ledger } from "../ledger/schema.ts";
import { promptPath } from "../record/layout.ts";
import { currentStage } from "../record/schema.ts";
import type { Launch } from "../sandbox/launcher.ts";
import { noteEvent } from "./events.ts";
import { HarnessHome } from "./harness-home.ts";
import { resumePrompt } from "./prompts.ts";
import type { Session, SessionHost } from "./session.ts";
import { takeSlot } from "./slots.ts";

const AFTER_A_CRASH = "The host or the program supervising you stopped, and has been restarted.";
const RESUME_TRIES = 3;
const LONGEST_LOG = 100_000_000;

/** Runs the Harness once: in the Session's conversation, else in the one before, else in a new one. */
export async function converse(session: Session): Promise<SessionEnd> {
  const { host, open, entry } = session;
  const { log } = host.driver;
  using _slot = await takeSlot(host);
  await host.ensureWanted();

  // A binding is only replaced by a conversation with content, so one that fails here can still be tried later.
  for (const conversation of [entry.conversation, open.previous_conversation].filter((id) => id !== null)) {
    const end = await tryToResume(session, conversation);
    if (end) return end;
    log.warn(`the conversation ${conversation} can't be resumed`);
  }
  if (open.launched) log.info("Starting a fresh conversation in the same Workspace, with the whole task");
  return await launch(session, null);
}

/** A CLI that won't start may only be finding the conversation still locked, which is no reason to give that up. */
async function tryToResume(session: Session, conversation: string): Promise<SessionEnd | undefined> {
  for (let tries = 0; tries < RESUME_TRIES; tries++) {
    await sleep(tries * SECOND, session.host.driver.signal);
    const end = await launch(session, conversation);
    if (end.how === "failed" && end.trouble.kind === "no conversation") break;
    if (end.how !== "did not start" || end.programMissing) return end;
  }
  return undefined;
}

async function launch(session: Session, conversation: string | null): Promise<SessionEnd> {
  const { host, open, entry } = session;
  const { driver, options, recorder } = host;
  const task = recorder.attached(promptPath(recorder.address, entry.kind));
  const prompt = open.launched ? resumePrompt(open.resume_reason ?? AFTER_A_CRASH, task, conversation !== null) : task;
  await recordLaunch(session);
  driver.log.info(`${conversation ? `Resuming ${conversation} in` : "Starting"} ${options.harness}`);

  const [began, activeBefore] = [performance.now(), entry.active_seconds];
  const countTime = (): void => {
    entry.active_seconds = activeBefore + Math.round(performance.now() - began) / SECOND;
  };
  const reported = conversation ? open.reported : noUsage();
  const meter = new Meter(entry.usage, reported);
  const log = sessionLog(session);
  const given = givenPath(host.ledger.repository, host.ledger.branch);
  try {
    const end = await inHarnessHome(host, ({ prefix, env }) =>
      runSession({
        adapter: ADAPTERS[options.harness],
        command: [...prefix, host.executable],
        launch: {
          workspace: host.workspace.path,
          model: options.model,
          effort: options.effort,
          isConfined: options.sandbox.enabled,
          permissionArgs: options.permission_args,
          extraArgs: options.extra_args,
          given: existsSync(given) ? given : null,
          mcpServers: options.mcp_servers,
          conversation,
        },
        prompt,
        env,
        mark: driver.mark,
        silenceMs: options.session.silence_minutes * MINUTE,
        timeLeftMs: options.session.timeout_minutes * MINUTE - activeBefore * SECOND,
        signal: driver.signal,
        onOutput: log,
        onEvent: (event, progress) => {
          if (event.type === "said" || event.type === "tool" || event.type === "tool done") countTime();
          if (progress.conversation) open.reported = reported;
          meter.take(event);
          noteEvent(session, event, progress);
        },
      }),
    );
    // After a failure the time since the agent's last step went on the CLI's own retries, and isn't the Session's.
    if (end.how !== "failed") countTime();
    return end;
  } finally {
    log(new Uint8Array());
    recorder.record.activity = null;
  }
}

async function inHarnessHome(
  { driver, options, workspace, ledger }: SessionHost,
  run: (launch: Launch) => Promise<SessionEnd>,
): Promise<SessionEnd> {
  const home = new HarnessHome(driver.env, options);
  driver.learn(home.secrets);
  await rememberSecrets(ledger, home.handedSecrets);
  await remember(ledger, { before_program: null });
  if (home.withheld.size > 0) {
    driver.log.once(
      `Withheld from the agent, unless harness.pass_env names them: ${someOf([...home.withheld].sort(), 50)}`,
    );
  }
  using held = new DisposableStack();
  held.defer(() => driver.learn(home.secrets));
  const launch = held.use(workspace.git.context.launcher.prepare(home.env, (room) => home.furnish(room)));
  held.use(home);
  const end = await run(launch);
  // Of launches that refresh one login together, only the first is let in. The others need only try again.
  const lostRace =
    end.how === "failed" && end.trouble.kind === "login" && (await home.wasLoginRefreshed(driver.signal));
  return lostRace ? { ...end, trouble: { kind: "overload", message: "its login has just been refreshed" } } : end;
}

function rememberSecrets(ledger: Ledger, handed: Secrets): Promise<void> {
  const isNew = (value: string): boolean => ledger.secrets.every((trace) => findTraced(Buffer.from(value), trace) < 0);
  const fresh = [...handed].filter(([value]) => isKnownSecret(value) && isNew(value));
  const traces = fresh.map(([value, name]) => traceOf(Buffer.from(value), name));
  return remember(ledger, { secrets: [...ledger.secrets, ...traces] });
}

/** An agent that prints without end must not fill the disk. An empty chunk flushes what is held back. */
function sessionLog({ host: { driver, recorder }, entry }: Session): (chunk: Uint8Array) => void {
  const redacted = streamRedactor(() => [...driver.secrets.keys()].filter(isKnownSecret));
  let size = Bun.file(entry.log).size;
  return (chunk) => {
    if (size >= LONGEST_LOG) return;
    size += chunk.length;
    recorder.append(entry.log, redacted(chunk));
    if (size < LONGEST_LOG) return;
    recorder.append(entry.log, "\n");
    driver.log.warn(`the Session log has reached ${LONGEST_LOG / 1e6} MB and is cut there. The Session goes on.`);
  };
}

async function recordLaunch({ host, open, entry }: Session): Promise<void> {
  const { recorder, options } = host;
  const { record } = recorder;
  // A crash may have cut the log's last line short.
  const lastByte = Bun.file(entry.log).slice(Math.max(0, Bun.file(entry.log).size - 1));
  if ((await lastByte.text().catch(() => "")).trim()) recorder.append(entry.log, "\n");

  open.launched = true;
  record.session_log = entry.log;
  Object.assign(currentStage(record) ?? {}, { session_log: entry.log });
  record.activity = { text: `${options.harness} started`, at: timestamp(), tool_running: false };
  await recorder.save();
}
