import { existsSync } from "node:fs";
import { streamRedactor } from "../base/redact.ts";
import { count, someOf } from "../base/text.ts";
import { MINUTE, SECOND, timestamp } from "../base/time.ts";
import { sleep } from "../base/wait.ts";
import { givenPath } from "../config/paths.ts";
import { isKnownSecret, withTracesOf } from "../driver/secrets.ts";
import type { Launch as HarnessLaunch } from "../harness/adapter.ts";
import { ADAPTERS } from "../harness/adapters.ts";
import { runSession, type SessionEnd } from "../harness/runner.ts";
import { Meter, noUsage } from "../harness/usage.ts";
import { remember } from "../ledger/ledger.ts";
import type { Message } from "../ledger/mailbox.ts";
import { wasHeardIn } from "../ledger/mailbox.ts";
import { noteCostLost } from "../record/cost.ts";
import { launchesPath, promptPath } from "../record/layout.ts";
import { currentStage } from "../record/schema.ts";
import type { Launch } from "../sandbox/launcher.ts";
import { noteEvent } from "./events.ts";
import { HarnessHome } from "./harness-home.ts";
import { interruption } from "./interruption.ts";
import { messagesPrompt, resumePrompt } from "./prompts.ts";
import type { Session, SessionHost } from "./session.ts";
import { isOwnConversation } from "./session.ts";
import { isAttachmentDue, messagesToGive } from "./steering.ts";

const AFTER_A_CRASH = "The host or the program supervising you stopped, and has been restarted.";
const RESUME_TRIES = 3;
const LONGEST_LOG = 100_000_000;

/** Runs the Harness until it ends by itself, or a person attaches. A message doesn't cost it its slot. */
export async function converse(session: Session): Promise<SessionEnd> {
  const { host, open } = session;
  await host.slot.take(true, () => isAttachmentDue(session));
  using _slot = host.slot;
  if (isAttachmentDue(session)) return { how: "interrupted" };
  for (;;) {
    await host.ensureWanted();
    host.budget.ensureSomeIsLeft();
    const end = await launchInBestConversation(session);
    if (end.how !== "interrupted") return end;
    open.resume_reason ??= "You were interrupted.";
    if (isAttachmentDue(session) || !host.workspace.hasOrigin()) return end;
    await host.workspace.tidy();
  }
}

/** The Session's own, else the one before, else a new one. */
async function launchInBestConversation(session: Session): Promise<SessionEnd> {
  const { host, open, entry } = session;
  const { log } = host.driver;
  // A binding is only replaced by a conversation with content, so one that fails here can still be tried later.
  for (const conversation of [entry.conversation, open.previous_conversation].filter((id) => id !== null)) {
    const end = await tryToResume(session, conversation);
    if (end) return end;
    log.warn(`the conversation ${conversation} can't be resumed`);
    noteCostLost(entry);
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
  const messages = messagesToGive(session, conversation);
  const { prompt, news } = await promptOf(session, conversation, messages);
  await recordLaunch(session, conversation, news);
  if (messages.length > 0) driver.log.info(`Giving the agent ${count(messages.length, "message")}`);
  driver.log.info(`${conversation ? `Resuming ${conversation} in` : "Starting"} ${options.harness}`);

  const [began, activeBefore] = [performance.now(), entry.active_seconds];
  const countTime = (): void => {
    entry.active_seconds = activeBefore + Math.round(performance.now() - began) / SECOND;
  };
  const reported = conversation ? open.reported : noUsage();
  const meter = new Meter(entry.usage, reported);
  const log = sessionLog(session);
  // A conversation that goes on under a new id has heard all that it had under the old one.
  let heard = [...messages, ...host.mailbox.read().filter((message) => wasHeardIn(message, conversation))];
  using interrupted = interruption(session, messages);
  try {
    const end = await inHarnessHome(host, ({ prefix, env }) =>
      runSession({
        adapter: ADAPTERS[options.harness],
        command: [...prefix, host.executable],
        launch: { ...launchOf(host, conversation), dollarsLeft: host.budget.dollarsLeft() },
        prompt,
        env,
        mark: driver.mark,
        silenceMs: options.session.silence_minutes * MINUTE,
        timeLeftMs: options.session.timeout_minutes * MINUTE - activeBefore * SECOND,
        signal: driver.signal,
        interruption: interrupted.promise,
        onOutput: log,
        onKilled: () => noteCostLost(entry),
        onEvent: (event, progress) => {
          if (event.type === "said" || event.type === "tool" || event.type === "tool done") countTime();
          if (["said", "tool", "finished"].includes(event.type)) {
            host.mailbox.markHeard(heard, progress.conversation ?? conversation ?? "");
            heard = [];
          }
          if (progress.conversation) open.reported = reported;
          meter.take(event);
          if (event.type === "usage" || event.type === "estimate") {
            host.budget.note();
            interrupted.look();
          }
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

/** `news` is the part that this launch is for. A task that is only restated is none. */
async function promptOf(
  { host, assignment, open, entry }: Session,
  conversation: string | null,
  messages: Message[],
): Promise<{ prompt: string; news: string }> {
  const task = host.recorder.attached(promptPath(host.recorder.address, entry.kind));
  const recap = conversation === null && isOwnConversation(assignment) ? await host.recap() : "";
  const told = messagesPrompt(messages.map(({ text }) => text));
  const reason = open.resume_reason ?? AFTER_A_CRASH;
  const main = open.launched ? resumePrompt(reason, task, conversation !== null) : task;
  const joined = (...parts: string[]): string => parts.filter(Boolean).join("\n\n");
  return { prompt: joined(main, recap, told), news: joined(open.launched ? reason : task, told) };
}

export function launchOf(
  { options, workspace, ledger }: Pick<SessionHost, "options" | "workspace" | "ledger">,
  conversation: string | null,
): HarnessLaunch {
  const given = givenPath(ledger.repository, ledger.branch);
  return {
    workspace: workspace.path,
    model: options.model,
    effort: options.effort,
    isConfined: options.sandbox.enabled,
    permissionArgs: options.permission_args,
    extraArgs: options.extra_args,
    given: existsSync(given) ? given : null,
    mcpServers: options.mcp_servers,
    dollarsLeft: null,
    conversation,
  };
}

async function inHarnessHome(
  { driver, options, workspace, ledger }: SessionHost,
  run: (launch: Launch) => Promise<SessionEnd>,
): Promise<SessionEnd> {
  const home = new HarnessHome(driver.env, options);
  driver.learn(home.secrets);
  await remember(ledger, { secrets: withTracesOf(ledger.secrets, home.handedSecrets) });
  await remember(ledger, { before_program: null });
  if (home.withheld.size > 0) {
    driver.log.once(
      `Withheld from the agent, unless harness.pass_env names them: ${someOf([...home.withheld].sort(), 50)}`,
    );
  }
  using held = new DisposableStack();
  held.defer(() => driver.learn(home.secrets));
  const launch = held.use(workspace.git.context.launcher.prepare(home.env, { furnish: (room) => home.furnish(room) }));
  held.use(home);
  const end = await run(launch);
  // Of launches that refresh one login together, only the first is let in. The others need only try again.
  const lostRace =
    end.how === "failed" && end.trouble.kind === "login" && (await home.wasLoginRefreshed(driver.signal));
  return lostRace ? { ...end, trouble: { kind: "overload", message: "its login has just been refreshed" } } : end;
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

async function recordLaunch({ host, open, entry }: Session, conversation: string | null, told: string): Promise<void> {
  const { recorder, options } = host;
  const { record } = recorder;
  // A crash may have cut the log's last line short.
  const lastByte = Bun.file(entry.log).slice(Math.max(0, Bun.file(entry.log).size - 1));
  if ((await lastByte.text().catch(() => "")).trim()) recorder.append(entry.log, "\n");

  const note = { offset: Bun.file(entry.log).size, at: timestamp(), conversation, told: host.driver.log.redact(told) };
  recorder.append(launchesPath(entry.log), `${JSON.stringify(note)}\n`);

  open.launched = true;
  record.session_log = entry.log;
  Object.assign(currentStage(record) ?? {}, { session_log: entry.log });
  record.activity = { text: `${options.harness} started`, at: timestamp(), tool_running: false };
  await recorder.save();
}
