import { renameSync } from "node:fs";
import { namesIn } from "../base/files.ts";
import { borrowObjects, checkOut } from "../git/checkout.ts";
import { andHold, andReceived, receivedOf, remember } from "../ledger/ledger.ts";
import { fetchBase, fetchIssueBranch, receive } from "../pull/branches.ts";
import { bringUpToDate } from "../pull/publish.ts";
import { removeOldLaunches } from "../sandbox/sandbox.ts";
import type { Run } from "./run.ts";

/** Gives a function that has the Workspace ready. It does the work once, and again after a retarget. */
export function preparerOf(run: Run): () => Promise<void> {
  let preparedFor: string | undefined;
  return async () => {
    if (preparedFor !== run.ledger.base) await prepareWorkspace(run);
    preparedFor = run.ledger.base;
  };
}

/** Makes the Workspace, or mends the one that an earlier driver or an earlier Run left. It never discards a file. */
async function prepareWorkspace(run: Run): Promise<void> {
  const { cache, workspace, ledger, record, log } = run;
  const isNew = record.sessions.length === 0;
  removeOldLaunches(record.repository, ledger.branch);
  const intact = await workspace.isRepository();
  if (intact && !isNew && (await cacheIsWhole(run))) return workspace.tidy();

  const base = await fetchBase(run);
  const pushed = ledger.on_github ? await fetchIssueBranch(run) : undefined;
  if (intact && borrowObjects(workspace.path, cache) && (await workspace.isWhole())) {
    await workspace.tidy();
    await receive(run, ledger.base, base);
    if (!isNew) return;
    log.info(`Picking up the work kept in ${workspace.path}`);
    return bringUpToDate(run, { base, theirs: pushed });
  }

  setAside(run);
  await goBackForLostWork(run);
  const { branch, base: baseBranch } = ledger;
  const { identity } = run.state;
  await remember(ledger, { received: andReceived(ledger, baseBranch, base) });
  await checkOut(run.driver, cache, { path: workspace.path, branch, start: pushed ?? base, baseBranch, identity });
  if (pushed) await workspace.track(branch, pushed);
  log.info(`Workspace: ${workspace.path}, from ${pushed ? branch : baseBranch}`);
}

/** What was only in the Workspace has to be done again, or the Run would deliver part of the work as the whole. */
async function goBackForLostWork(run: Run): Promise<void> {
  const { ledger, log } = run;
  const session = "session" in run.state.step ? run.state.step.session : null;
  const lostFinishedWork = ledger.work !== null && (ledger.unpushed || (!ledger.on_github && !ledger.question));
  if (!session && !lostFinishedWork && ledger.fixed.length === 0) return;
  log.warn("the Workspace is gone, and is being made again from GitHub. What was only in it is lost.");
  if (lostFinishedWork) await remember(ledger, { work: null, unpushed: false });
  if (ledger.fixed.length > 0) {
    const hold = {
      kind: "Security finding",
      reason: "the Security review's fixes were lost with the Workspace",
    } as const;
    const findings = [...ledger.findings, ...ledger.fixed];
    await remember(ledger, { findings, fixed: [], reviewed: null, holds: andHold(ledger.holds, hold) });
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
  const head = ledger.head ?? base;
  return (await cache.contains(base, base)) && cache.contains(head, head);
}

/** A folder that is in the Workspace's place, but is no whole repository, may still hold someone's files. */
function setAside({ workspace, log }: Run): void {
  if (namesIn(workspace.path).length === 0) return;
  const aside = `${workspace.path}.broken-${Date.now()}`;
  renameSync(workspace.path, aside);
  log.warn(`${workspace.path} was not a whole git repository. Its files are kept in ${aside}`);
}
