// A person takes the agent's place in its conversation, while the Run waits.

import { Failure } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { sleep } from "../base/wait.ts";
import type { Listeners } from "../command/notify.ts";
import { ledgerOfCommand, runRecordOf } from "../command/stored.ts";
import type { Settings } from "../config/settings.ts";
import { noteAttachedSecrets } from "../driver/attached-secrets.ts";
import { adoptEnvironment, childEnvironment, withoutToken } from "../driver/environment.ts";
import { openWorkspace, SHORT_DEADLINE } from "../driver/workspaces.ts";
import { signIn } from "../github/account.ts";
import { ADAPTERS } from "../harness/adapters.ts";
import { Mailbox } from "../ledger/mailbox.ts";
import { startGuard } from "../proc/guard.ts";
import { probe } from "../proc/liveness.ts";
import { runOnPty } from "../proc/pty.ts";
import type { Environment } from "../proc/self.ts";
import { sweep } from "../proc/sweep.ts";
import { readCommand, type StoredCommand } from "../record/reader.ts";
import { currentStage, issueLabel } from "../record/schema.ts";
import type { RunRecord } from "../run/state.ts";
import { onOwnTerminal } from "../sandbox/bwrap.ts";
import { HarnessHome } from "../session/harness-home.ts";
import { launchOf } from "../session/launch.ts";
import { tryAttachmentLock } from "../session/steering.ts";
import { sendMessage } from "./messages.ts";
import { stopCommand } from "./stop.ts";

const POLL = 100;
const LOCK_PATIENCE = 500;

const HANDED_BACK =
  "I joined this conversation for a while, and have now handed it back. Carry on with the task, taking in what was " +
  "said and done meanwhile, and commit whatever of that belongs to the work.";

/** What `attach` needs of the person's terminal. */
export interface Person {
  /** Aborts when the connection drops. */
  gone: AbortSignal;
  say(line: string): void;
  choose(): Promise<"hand back" | "stop">;
}

export async function attachTo(found: StoredCommand, person: Person, listeners: Listeners): Promise<void> {
  const { harness } = found.record;
  if (!Object.values(ADAPTERS).some(({ name, interactiveArgs }) => name === harness && interactiveArgs)) {
    throw new Failure(`attach works with claude and codex, not with ${harness}. Use: thirdshift tell`);
  }
  using lock = tryAttachmentLock(found.record, LOCK_PATIENCE);
  if (!lock) throw new Failure(`Someone is already attached to ${issueLabel(found.record)}.`);
  const { command, message } = await sendMessage(found, { kind: "attach", text: HANDED_BACK }, listeners);
  const mailbox = new Mailbox(command.record.repository, command.record.issue.number);
  const latest = (): RunRecord => ownRecord(command, listeners.settings);

  person.say("Pausing the Run…");
  const paused = await untilPaused(command, latest, person).catch((error) => {
    mailbox.remove([message]);
    throw error;
  });
  using watching = new DisposableStack();
  const ending = untilEnding(latest, watching);
  await openInterface(command, paused, listeners.settings, Promise.race([ending, aborted(person.gone)]));
  if (person.gone.aborted) return;

  const choice = hasEnding(latest()) ? "ended" : await Promise.race([person.choose(), ending.then(() => "ended")]);
  if (choice === "ended") return person.say("The Run has been ended meanwhile.");
  if (choice === "hand back") return person.say(`Handed back. Follow it with: thirdshift logs --follow ${command.id}`);
  // The Run must have its ending before it is let go on, and it waits for that before it tidies up.
  const stopping = stopCommand(readCommand(command) ?? command, listeners);
  await Promise.race([ending, stopping]);
  lock[Symbol.dispose]();
  const { next_step } = await stopping;
  person.say(`Stopped. Carry on with: ${next_step}`);
}

async function untilPaused(command: StoredCommand, latest: () => RunRecord, person: Person): Promise<RunRecord> {
  for (let said: string | undefined; ; await sleep(POLL, person.gone)) {
    const record = latest();
    if (hasEnding(record)) throw new Failure(`The Run ended before it could pause. See: thirdshift show ${command.id}`);
    if (probe([record])[0]?.state !== "live") throw new Failure("The Run has died. First run: thirdshift restore");
    const reason = record.waiting?.reason;
    if (reason && currentStage(record)?.name === "attached") return record;
    if (reason && reason !== said) person.say(oneLine(`It is waiting: ${reason}`));
    said = reason ?? said;
  }
}

async function untilEnding(latest: () => RunRecord, watching: DisposableStack): Promise<void> {
  while (!watching.disposed && !hasEnding(latest())) await sleep(POLL);
}

function aborted(signal: AbortSignal): Promise<unknown> {
  return signal.aborted ? Promise.resolve() : new Promise((resolve) => signal.addEventListener("abort", resolve));
}

/** With a mark of its own, so that a Restore of the Run leaves it alone, and so that nothing of it outlives this. */
async function openInterface(
  command: StoredCommand,
  record: RunRecord,
  settings: Settings,
  ended: Promise<unknown>,
): Promise<void> {
  const { options, branch, executable, environment } = record.driver;
  const mark = crypto.randomUUID();
  using _guard = startGuard(mark);
  adoptEnvironment(environment);
  const context = {
    env: await withoutOwnToken(childEnvironment(mark), settings, record),
    signal: new AbortController().signal,
  };
  const place = { host: options.github_host, repository: record.repository };
  const workspace = await openWorkspace(context, { place, branch, settings, options, executable });
  const adapter = ADAPTERS[options.harness];
  const launch = launchOf(
    { options, workspace, ledger: ledgerOfCommand(command, record) },
    record.sessions.at(-1)?.conversation ?? null,
  );

  const home = new HarnessHome(context.env, options);
  await noteAttachedSecrets({ repository: record.repository, branch }, home.handedSecrets);
  using held = new DisposableStack();
  const { prefix, env } = held.use(
    workspace.git.context.launcher.prepare(home.env, { furnish: (room) => home.furnish(room) }),
  );
  held.use(home);
  const words = [...onOwnTerminal(prefix), executable, ...(adapter.interactiveArgs?.(launch) ?? [])];
  const variables = { ...env, ...adapter.environment?.(launch), PWD: workspace.path };
  await runOnPty(words, { cwd: workspace.path, env: variables, ended }).finally(() => sweep([mark]));
}

/** The person's shell may hold it under any name. */
async function withoutOwnToken(
  env: Environment,
  settings: Settings,
  { repository, driver }: RunRecord,
): Promise<Environment> {
  const { credential, app } = signIn(
    { settings, server: driver.options, repository },
    { signal: AbortSignal.timeout(SHORT_DEADLINE) },
  );
  const token = app ? undefined : await credential.token().catch(() => undefined);
  return token ? withoutToken(env, token.value) : env;
}

function ownRecord(command: StoredCommand, settings: Settings): RunRecord {
  const record = runRecordOf(readCommand(command) ?? command, settings);
  if (typeof record === "object") return record;
  throw new Failure(`The record of ${command.id} lacks ${record}, so it can't be attached to.`);
}

function hasEnding({ outcome, driver }: RunRecord): boolean {
  return outcome !== null || driver.step.at === "end";
}
