import { Failure } from "../../base/errors.ts";
import { clip, oneLine } from "../../base/text.ts";
import { MINUTE, SECOND, sleep, timestamp } from "../../base/time.ts";
import { notingByProducts } from "../../ledger/commits.ts";
import { remember } from "../../ledger/ledger.ts";
import { type ExecResult, exec } from "../../proc/exec.ts";
import { sweep } from "../../proc/sweep.ts";
import { setupLogPath } from "../../record/layout.ts";
import { throwIfNotStarted } from "../../sandbox/bwrap.ts";
import { takeSlot } from "../../session/slots.ts";
import type { Run } from "../run.ts";
import type { Step } from "../state.ts";
import { stageOf } from "../transitions.ts";

/** Whether this step would begin with the repository's `setup` command. */
export function awaitsSetup(
  { at }: Step,
  { options, ledger, workspace }: Pick<Run, "options" | "ledger" | "workspace">,
): boolean {
  const isDone = ledger.set_up === options.setup && workspace.exists();
  return options.setup !== null && !isDone && at !== "watch" && at !== "end";
}

/** Runs that command once in each Workspace, so that packages and hooks are there before an agent or a push. */
export async function setUp(run: Run): Promise<void> {
  const { options, ledger, workspace } = run;
  const command = options.setup;
  // A conflict's markers would fail it.
  if (command !== null && command !== ledger.set_up && !workspace.isMidMerge()) {
    await run.show("setup");
    using _slot = await takeSlot(run);
    await notingByProducts(run, async () => throwIfFailed(run, await execute(run, command)));
    await remember(ledger, { set_up: command });
  }
  if (run.stage === "setup") await run.show(stageOf(run.state.step) ?? "implement");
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
  recorder.append(setupLogPath(recorder.address), driver.log.redact(result.stdout));
  return result;
}

async function throwIfFailed(run: Run, { code, stdout, timedOut }: ExecResult): Promise<void> {
  if (code === 0) return;
  // In a shutdown it may get its signal before the driver does.
  if (code === null || code > 128) await sleep(SECOND, run.driver.signal);
  const output = run.log.redact(stdout).trim();
  run.noteFailure(output);
  const how = timedOut ? "did not finish within session.timeout_minutes" : `exited with ${code ?? "a signal"}`;
  throw new Failure(`setup ${how}: ${oneLine(output.slice(-500))}`, output);
}
