import { messageOf } from "../../base/errors.ts";
import { closeIssue, readIssue } from "../../github/issues.ts";
import { deleteBranch, isMerged, markDraft } from "../../github/pulls.ts";
import { stoppedShort } from "../ending.ts";
import { pushAsItIs } from "../publish.ts";
import { findPull } from "../pull.ts";
import type { Run } from "../run.ts";
import { hasCommits } from "./implement.ts";

/**
 * Does what follows from the Run's ending. Trouble here is a warning. A Run that stopped short doesn't enter this as
 * a stage, so that its last stage tells where it stopped.
 */
export async function cleanup(run: Run): Promise<void> {
  const { state, driver } = run;
  driver.beginWindingDown();
  run.yieldMergeTurn();
  if (state.ending && stoppedShort(state.ending)) {
    await run.save();
    await saveWork(run);
  }
  if (state.ending && !stoppedShort(state.ending) && run.stage !== "cleanup") await run.enter("cleanup");

  if (state.ending?.outcome === "merged") {
    await attempt(run, `delete the branch ${state.branch}`, () => removeBranch(run));
    await attempt(run, "close the issue", () => ensureIssueClosed(run));
  }
  await attempt(run, `remove the Workspace ${run.workspace.path}`, () => removeWorkspace(run));
}

async function saveWork(run: Run): Promise<void> {
  const { state, workspace } = run;
  // The draft comes first, so that unfinished commits never sit in a pull request that looks ready.
  const pull = await attempt(run, "put the pull request back to draft", async () => {
    const found = await findPull(run);
    if (found?.state === "open" && !found.draft) await markDraft(run.repo, found);
    return found;
  });
  // The merge may have been on its way when the Run was stopped.
  if (pull && isMerged(pull)) state.ending = { outcome: "merged", cause: null };
  if (pull?.state === "closed") return;

  await attempt(run, "push the commits", async () => {
    if (!(await workspace.isRepository())) return;
    await workspace.tidy();
    if (!(await hasCommits(run)) || (await workspace.tip()) === state.head) return;
    if (state.unreviewed) run.log.info("The commits are not pushed, because the Security review hasn't seen them");
    else if (!(await pushAsItIs(run)))
      run.log.info("The commits are not pushed, because someone else changed the branch");
  });
}

async function removeBranch(run: Run): Promise<void> {
  const { branch } = run.state;
  const [pull, tip] = await Promise.all([findPull(run), run.cache.fetch(branch)]);
  if (tip && tip !== pull?.head.sha) throw new Error("it has commits that were pushed after the merge");
  try {
    if (tip) await deleteBranch(run.repo, branch);
  } catch (error) {
    // GitHub may be set to delete it too, and get there first.
    if (await run.cache.fetch(branch)) throw error;
  }
  run.ledger.remove();
}

/** `Closes #n` only works on the default branch, and only in its own time. */
async function ensureIssueClosed({ repo, record }: Run): Promise<void> {
  if ((await readIssue(repo, record.issue.number)).state === "open") await closeIssue(repo, record.issue.number);
}

async function removeWorkspace({ workspace, record, state, log }: Run): Promise<void> {
  const unique = workspace.exists() ? await workspace.uniqueWork() : undefined;
  if (unique) return log.info(`The Workspace is kept, with ${unique}: ${workspace.path}`);
  const onGitHub = state.head !== null || (workspace.exists() && (await workspace.tracked(state.branch)) !== undefined);
  workspace.remove();
  record.workspace = null;
  if (!onGitHub && !record.pull_request) record.issue_branch = null;
  else if (state.ending && stoppedShort(state.ending)) log.info(`The work is on GitHub, on the branch ${state.branch}`);
}

async function attempt<T>(run: Run, what: string, step: () => Promise<T>): Promise<T | undefined> {
  try {
    return await run.driver.outlast(step);
  } catch (error) {
    if (run.driver.stoppedBy !== "a shutdown") run.log.warn(`could not ${what}: ${messageOf(error)}`);
    return undefined;
  }
}
