import { lstatSync, renameSync } from "node:fs";
import { join } from "node:path";
import { namesIn, removeTree } from "../base/files.ts";
import { borrowObjects, checkOut } from "../git/checkout.ts";
import { receivedOf, remember, withHoldAdded, withTipReceived } from "../ledger/ledger.ts";
import { fetchBase, fetchIssueBranch, receive } from "../pull/branches.ts";
import { bringUpToDate } from "../pull/publish.ts";
import { removeOldLaunches } from "../sandbox/sandbox.ts";
import type { Run } from "./run.ts";
import { setUp } from "./stages/setup.ts";

/** Gives a function that has the Workspace ready. It does the work once, and again after a retarget. */
export function preparerOf(run: Run): () => Promise<void> {
  let preparedFor: string | undefined;
  return async () => {
    if (preparedFor === run.ledger.base) return;
    await prepareWorkspace(run);
    await setUp(run);
    preparedFor = run.ledger.base;
  };
}

/** Makes the Workspace, or mends the one that an earlier driver or an earlier Run left. It never discards a file. */
async function prepareWorkspace(run: Run): Promise<void> {
  const { cache, workspace, ledger, record, log } = run;
  const isNew = record.sessions.length === 0;
  removeOldLaunches(record.repository, ledger.branch);
  const intact = borrowObjects(workspace.path, cache.path) && (await workspace.isRepository());
  if (intact && !isNew && (await cacheIsWhole(run))) return workspace.tidy();

  const base = await fetchWithProgress(run);
  const pushed = ledger.on_github ? await fetchIssueBranch(run) : undefined;
  if (intact && (await workspace.isWhole())) {
    await workspace.tidy();
    await receive(run, ledger.base, base);
    if (!isNew) return;
    log.info(`Picking up the work kept in ${workspace.path}`);
    return bringUpToDate(run, { base, theirs: pushed });
  }

  setAside(run);
  await goBackForLostWork(run);
  const { branch, base: baseBranch } = ledger;
  await remember(ledger, { received: withTipReceived(ledger, baseBranch, base), set_up: null, by_products: {} });
  const place = { path: workspace.path, branch, baseBranch, baseTip: base };
  using _progress = log.progress(() => "Checking out the Workspace");
  await checkOut(run.driver, cache, { ...place, start: pushed ?? base, identity: run.identity });
  workspace.isFresh = true;
  if (pushed) await workspace.track(branch, pushed);
  log.info(`Workspace: ${workspace.path}, from ${pushed ? branch : baseBranch}`);
}

async function fetchWithProgress(run: Run): Promise<string> {
  const { cache, record, log } = run;
  const verb = cache.isMade() ? "Fetching" : "Cloning";
  if (!cache.isMade()) log.info(`Cloning ${record.repository}, once for all its Runs`);
  using _progress = log.progress(() => `${verb} ${record.repository}: ${(cache.bytesArriving() / 1e6).toFixed(1)} MB`);
  return await fetchBase(run, "with the tags");
}

/** After a launch. True if the agent had deleted or replaced `.git`, and its files now lie in a new repository. */
export async function mendRepository(run: Run): Promise<boolean> {
  const { cache, workspace, ledger, log } = run;
  const hasObjects = borrowObjects(workspace.path, cache.path);
  if (hasObjects && workspace.hasOrigin()) return false;
  const base = receivedOf(ledger, ledger.base).at(-1) ?? (await fetchBase(run));
  if (hasObjects && (await workspace.mergeBase("HEAD", base))) {
    await workspace.track(ledger.base, base);
    if (ledger.head) await workspace.track(ledger.branch, ledger.head);
    return false;
  }

  const [fresh, own] = [`${workspace.path}.making-again`, join(workspace.path, ".git")];
  const place = { path: fresh, branch: ledger.branch, baseBranch: ledger.base, baseTip: base };
  removeTree(fresh);
  await checkOut(run.driver, cache, { ...place, start: ledger.head ?? base, identity: run.identity });
  if (lstatSync(own, { throwIfNoEntry: false })) renameSync(own, `${workspace.path}.broken-${Date.now()}`);
  // With no file left, there is nothing to keep.
  if (namesIn(workspace.path).length === 0) renameSync(fresh, workspace.path);
  else renameSync(join(fresh, ".git"), own);
  removeTree(fresh);
  if (ledger.head) await workspace.track(ledger.branch, ledger.head);
  log.warn(
    "the agent has deleted or replaced the Workspace's .git. There is a new one, and its files are as it left them.",
  );
  return true;
}

/** What was only in the Workspace has to be done again, or the Run would deliver part of the work as the whole. */
async function goBackForLostWork(run: Run): Promise<void> {
  const { ledger, log } = run;
  const session = "session" in run.state.step ? run.state.step.session : null;
  const lostFinishedWork = ledger.work !== null && (ledger.unpushed || (!ledger.on_github && !ledger.question));
  if (!session && !lostFinishedWork && ledger.fixed.length === 0) return;
  log.warn("the Workspace is gone, and is being made again from GitHub. What was only in it is lost.");
  if (lostFinishedWork) await remember(ledger, { work: null, unpushed: false, replies: [] });
  if (ledger.fixed.length > 0) {
    const hold = {
      kind: "Security finding",
      reason: "the Security review's fixes were lost with the Workspace",
    } as const;
    const findings = [...ledger.findings, ...ledger.fixed];
    await remember(ledger, { findings, fixed: [], reviewed: null, holds: withHoldAdded(ledger.holds, hold) });
  }
  if (!session) return;
  session.result = null;
  session.resume_reason =
    "Your working folder was deleted and has been checked out again. Redo whatever had not been pushed.";
  await run.save();
}

async function cacheIsWhole({ cache, ledger }: Run): Promise<boolean> {
  const base = receivedOf(ledger, ledger.base).at(-1);
  if (!base || !cache.isMade()) return false;
  return (await cache.hasCommit(base)) && (!ledger.head || cache.hasCommit(ledger.head));
}

/** A folder that is in the Workspace's place, but is no whole repository, may still hold someone's files. */
function setAside({ workspace, log }: Run): void {
  if (namesIn(workspace.path).length === 0) return;
  const aside = `${workspace.path}.broken-${Date.now()}`;
  renameSync(workspace.path, aside);
  log.warn(`${workspace.path} was not a whole git repository. Its files are kept in ${aside}`);
}
