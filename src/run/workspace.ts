import { renameSync } from "node:fs";
import { namesIn } from "../base/files.ts";
import { borrowObjects, checkOut } from "../git/checkout.ts";
import type { Run } from "./run.ts";

/** Makes the Workspace, or mends the one that an earlier driver or an earlier Run left. It never discards a file. */
export async function prepareWorkspace(run: Run): Promise<void> {
  const { cache, workspace, record, state } = run;
  const isNew = record.sessions.length === 0;
  const intact = await workspace.isRepository();
  if (intact && !isNew && (await cacheIsWhole(run))) return workspace.tidy();

  const base = await run.fetchBase();
  const pushed = await cache.fetch(state.branch);
  if (intact) {
    borrowObjects(workspace.path, cache);
    await workspace.tidy();
    await workspace.track(record.base_branch, base);
    if (isNew) run.log.info(`Picking up the work kept in ${workspace.path}`);
    return;
  }

  setAside(run);
  if (!isNew) await goBackForLostWork(run);
  const { identity, branch } = state;
  const start = pushed ?? base;
  await checkOut(run.driver, cache, { path: workspace.path, branch, start, baseBranch: record.base_branch, identity });
  if (pushed) await workspace.track(branch, pushed);
  run.log.info(`Workspace: ${workspace.path}, from ${pushed ? branch : record.base_branch}`);
}

/** What was only in the Workspace has to be done again, or the Run would deliver part of the work as the whole. */
async function goBackForLostWork(run: Run): Promise<void> {
  const { state } = run;
  run.log.warn("the Workspace is gone, and is being made again from GitHub. What was only in it is lost.");
  if (state.head === null && state.session?.stage !== "implement") {
    state.session = null;
    if (run.stage !== "implement") await run.enter("implement");
  } else if (state.session) {
    state.session.result = null;
    state.session.resume_reason =
      "Your working folder was deleted and has been checked out again. Redo whatever had not been pushed.";
    await run.save();
  }
}

async function cacheIsWhole({ cache, workspace, record, state }: Run): Promise<boolean> {
  const borrowed = state.head ?? (await workspace.tracked(record.base_branch));
  return cache.isMade() && borrowed !== undefined && cache.contains(borrowed, borrowed);
}

/** A folder that is in the Workspace's place, but is no repository, may still hold someone's files. */
function setAside({ workspace, log }: Run): void {
  if (namesIn(workspace.path).length === 0) return;
  const aside = `${workspace.path}.broken-${Date.now()}`;
  renameSync(workspace.path, aside);
  log.warn(`${workspace.path} was not a git repository. Its files are kept in ${aside}`);
}
