// What to do about red CI: a Repair, a re-run, a fresh Base branch, or nothing that code could mend.
import { Failure } from "../../base/errors.ts";
import { someOf } from "../../base/text.ts";
import { type Check, latestAttempts } from "../../github/attempts.ts";
import { readChecks, rerunFailedJobs } from "../../github/checks.ts";
import { Refusal } from "../../github/transport.ts";
import type { Verdict } from "../../github/verdict.ts";
import type { Run } from "../run.ts";
import type { Next, RepairNeed } from "../state.ts";
import { catchUp, publish, updateFromBase } from "./publish.ts";
import { findPull } from "./pull.ts";
import { beginRepair } from "./repairs.ts";

/** Names the next stage, or nothing if checks that are still running may yet give a Repair something to do. */
export async function afterRed(run: Run, { failing, settled }: Verdict & { is: "red" }): Promise<Next | undefined> {
  const { state, cache, record } = run;
  const commit = state.head ?? "";
  const triedInVain =
    state.rerun?.commit === commit ? failing.filter(({ name }) => state.rerun?.failing.includes(name)) : [];
  if (triedInVain.length > 0) {
    throw new Failure(`CI is still red (${namesOf(triedInVain)}): a Repair changed nothing, and a re-run didn't help`);
  }

  const baseTip = await run.fetchBase();
  const baseCommit = await cache.mergeBase(commit, baseTip);
  // On the Base branch, a run is often cancelled only because the next commit arrived.
  const redOnBase = new Set(
    (await checksOn(run, baseCommit)).flatMap(({ state, name }) => (state === "failed" ? name : [])),
  );
  const inherited = failing.filter(({ name }) => redOnBase.has(name));
  const repairable = failing.filter((check) => check.state !== "stuck" && !inherited.includes(check));

  if (repairable.length > 0) {
    // The Repair must start from the commit that failed, which someone else may have pushed.
    const conflict = await catchUp(run);
    if (conflict) return conflict;
    if ((await run.workspace.tip()) !== commit) return (await publish(run)) ?? "CI watch";
    run.log.info(`CI is red: ${namesOf(failing)}`);
    return beginRepair(run, { cause: "red CI", commit, failing: repairable.map(({ name }) => name) });
  }
  if (!settled) return undefined;

  if (inherited.length === 0) {
    const results = someOf(failing.map(({ name, result }) => `${name}: ${result}`));
    throw new Failure(`CI needs a person, for example to approve a workflow (${results})`);
  }
  if (baseTip !== baseCommit) {
    const onTip = (await checksOn(run, baseTip)).filter(({ name }) => inherited.some((check) => check.name === name));
    if (onTip.some(({ state }) => state === "running")) return undefined;
    if (!onTip.some(({ state }) => state === "failed")) return updateFromBase(run);
  }
  throw new Failure(
    `CI is red (${namesOf(inherited)}), but that is also red on the Base branch ${record.base_branch} ` +
      `at ${baseCommit.slice(0, 7)}, so no Repair was spent on it`,
  );
}

/** After a Repair that changed nothing: the failure may be a flake, so the failed jobs get one more try. */
export async function planRerun(
  run: Run,
  { commit, failing }: RepairNeed & { cause: "red CI" },
  said: string,
): Promise<Next> {
  const red = await redChecks(run, commit);
  const runs = [
    ...new Map(red.flatMap(({ workflowRun }) => (workflowRun ? [[workflowRun.id, workflowRun]] : []))).values(),
  ];
  if (red.length > 0 && runs.length === 0) {
    throw new Failure(
      `CI is red (${namesOf(red)}), it can't be re-run from here, and the Repair changed nothing: ${said}`,
    );
  }
  run.state.rerun = { commit, failing, runs, asked: false };
  run.state.checks_restarted_on = commit;
  return "CI watch";
}

export async function requestReruns(run: Run): Promise<void> {
  const { rerun } = run.state;
  if (!rerun || rerun.asked) return;
  const { workflowRuns } = await readChecks(run.repo, rerun.commit);
  for (const { id, attempt } of rerun.runs) {
    // Asked for just before a crash, it is already under way.
    if (!workflowRuns.some((one) => one.id === id && one.run_attempt === attempt && one.status === "completed")) {
      continue;
    }
    try {
      await rerunFailedJobs(run.repo, id);
      run.log.info(`Re-running the failed jobs of workflow run ${id}`);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      run.log.warn(`workflow run ${id} can't be re-run: ${error.message}`);
      rerun.runs = rerun.runs.filter((one) => one.id !== id);
    }
  }
  rerun.asked = true;
  await run.save();
}

/** Of the pull request, which is at `commit`. */
export async function redChecks(run: Run, commit: string): Promise<Check[]> {
  const checks = await checksOn(run, commit, (await findPull(run))?.merge_commit_sha);
  return checks.filter(({ state }) => state === "failed" || state === "cancelled");
}

async function checksOn(run: Run, commit: string, testMerge?: string | null): Promise<Check[]> {
  return latestAttempts(await readChecks(run.repo, commit, testMerge));
}

function namesOf(checks: Check[]): string {
  return someOf(checks.map(({ name }) => name));
}
