import { NotTheIssuesFault } from "../../base/errors.ts";
import { clip, oneLine, shownEndOf } from "../../base/text.ts";
import { MINUTE, SECOND, timestamp } from "../../base/time.ts";
import { sleep } from "../../base/wait.ts";
import { filesLeftOver, hasCommits, ignoredLeftOver, notingByProducts } from "../../ledger/commits.ts";
import { remember } from "../../ledger/ledger.ts";
import { type ExecResult, exec } from "../../proc/exec.ts";
import { sweep } from "../../proc/sweep.ts";
import { withoutCredentials } from "../../pull/inspection/scanner.ts";
import { setupLogPath } from "../../record/layout.ts";
import { throwIfNotStarted } from "../../sandbox/bwrap.ts";
import type { Run } from "../run.ts";
import type { Step } from "../state.ts";
import { stageOf } from "../transitions.ts";

/** Whether this step would begin with the repository's `setup` command. */
export function awaitsSetup(
  { at }: Step,
  { options, ledger, workspace }: Pick<Run, "options" | "ledger" | "workspace">,
): boolean {
  const isDone = ledger.set_up === options.setup && workspace.exists();
  return options.setup !== null && !isDone && !["queued", "watch", "end"].includes(at);
}

/** Runs that command once in each Workspace, so that packages and hooks are there before an agent or a push. */
export async function setUp(run: Run): Promise<void> {
  const { options, ledger, state } = run;
  if (options.setup !== null && options.setup !== ledger.set_up && state.setup_failure === null) {
    if (await holdsUncommittedWork(run))
      run.log.warn("setup is left out, since it might harm the uncommitted work here");
    else await attemptSetup(run, options.setup);
  }
  if (run.stage === "setup") await run.show(stageOf(state.step) ?? "implement");
}

async function holdsUncommittedWork(run: Run): Promise<boolean> {
  // It is this very command's, which a crash cut short.
  if (run.ledger.before_program) return false;
  const status = await run.workspace.status();
  return (
    run.workspace.isMidMerge() || [...(await filesLeftOver(run, status)), ...ignoredLeftOver(run, status)].length > 0
  );
}

async function attemptSetup(run: Run, command: string): Promise<void> {
  await run.show("setup");
  // It is kept for the Session that follows, so that no later Run gets in between.
  await run.slot.take();
  const { code, stdout, timedOut } = await notingByProducts(run, () => execute(run, command));
  const output = await withoutCredentials(run, stdout);
  run.recorder.append(setupLogPath(run.address), output);
  if (code === 0) return remember(run.ledger, { set_up: command });

  // In a shutdown it may get its signal before the driver does.
  if (code === null || code > 128) await sleep(SECOND, run.driver.signal);
  run.noteFailure(output);
  const how = timedOut ? "did not finish within session.timeout_minutes" : `exited with ${code ?? "a signal"}`;
  const cause = `setup ${how}: ${clip(oneLine(output.trim().split("\n").slice(-2).join(" ")), 500)}`;
  if (!(await hasCommits(run))) throw new NotTheIssuesFault(cause, output);
  // The branch's own commits may have broken it, and only an agent can mend those.
  run.log.warn(cause);
  run.state.setup_failure = shownEndOf(output) ?? cause;
}

async function execute({ driver, workspace, options, record, recorder }: Run, command: string): Promise<ExecResult> {
  record.activity = {
    text: clip(oneLine(driver.log.redact(`$ ${command}`)), 200),
    at: timestamp(),
    tool_running: true,
  };
  await recorder.save();
  using launch = workspace.git.context.launcher.prepare(workspace.git.context.env);
  const result = await exec([...launch.prefix, "/bin/sh", "-ec", `exec 2>&1\n${command}`], {
    cwd: workspace.path,
    env: launch.env,
    signal: driver.signal,
    timeout: options.session.timeout_minutes * MINUTE,
    onlyEnd: true,
  }).finally(() => sweep([driver.mark]));
  throwIfNotStarted(result);
  return result;
}
