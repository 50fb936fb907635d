import { messageOf } from "../../base/errors.ts";
import { closeIssue, readIssue } from "../../github/issues.ts";
import { deleteBranch, isMerged, markDraft } from "../../github/pulls.ts";
import { stoppedShort } from "../../record/schema.ts";
import { pushAsItIs } from "../delivery/publish.ts";
import { findPull } from "../delivery/pull.ts";
import { awaitsReview } from "../delivery/security.ts";
import type { Run } from "../run.ts";
import type { Ending } from "../state.ts";

/**
 * Does what follows from the Run's ending. Trouble here is a warning. A Run that stopped short doesn't enter this as
 * a stage, so that its last stage tells where it stopped.
 */
export async function cleanup(run: Run, decided: Ending): Promise<void> {
  const { state, driver } = run;
  driver.beginWindingDown();
  run.yieldMergeTurn();
  const ending = stoppedShort(decided) ? await saveWork(run, decided) : decided;
  state.ending = ending;
  if (!stoppedShort(ending) && run.stage !== "cleanup") await run.enter("cleanup");

  if (ending.outcome === "merged") {
    await attempt(run, `delete the branch ${state.branch}`, () => removeBranch(run));
    await attempt(run, "close the issue", () => ensureIssueClosed(run));
  }
  await attempt(run, `remove the Workspace ${run.workspace.path}`, () => removeWorkspace(run, ending));
}

/** Returns the ending that stands: the merge may have been on its way when the Run was stopped. */
async function saveWork(run: Run, ending: Ending): Promise<Ending> {
  await run.save();
  const pull = await attempt(run, "look at the pull request", () => findPull(run));
  if (pull && isMerged(pull)) return { outcome: "merged", cause: null };
  if (pull?.state === "closed") return ending;

  // The push comes first: workflows often skip their jobs for a draft, and don't run again when it is marked ready.
  await attempt(run, "push the commits", () => pushCommits(run));
  if (pull && !pull.draft) await attempt(run, "put the pull request back to draft", () => markDraft(run.repo, pull));
  return ending;
}

async function pushCommits(run: Run): Promise<void> {
  const { state, workspace, log } = run;
  if (!(await workspace.isRepository())) return;
  await workspace.tidy();
  if (!(await run.hasCommits()) || (await workspace.tip()) === state.head) return;
  if (await awaitsReview(run)) log.info("The commits are not pushed, because the Security review hasn't seen them");
  else if (!(await pushAsItIs(run))) log.info("The commits are not pushed, because someone else changed the branch");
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

async function removeWorkspace({ workspace, record, state, log }: Run, ending: Ending): Promise<void> {
  const unique = workspace.exists() ? await workspace.uniqueWork() : undefined;
  if (unique) return log.info(`The Workspace is kept, with ${unique}: ${workspace.path}`);
  const onGitHub = state.head !== null || (workspace.exists() && (await workspace.tracked(state.branch)) !== undefined);
  workspace.remove();
  record.workspace = null;
  if (!onGitHub && !record.pull_request) record.issue_branch = null;
  const where = record.pull_request ?? (record.issue_branch && `the branch ${record.issue_branch}`);
  if (where && stoppedShort(ending)) log.info(`The work is kept on GitHub: ${where}`);
}

async function attempt<T>(run: Run, what: string, step: () => Promise<T>): Promise<T | undefined> {
  try {
    return await run.driver.outlast(step);
  } catch (error) {
    if (!run.driver.shuttingDown) run.log.warn(`could not ${what}: ${messageOf(error)}`);
    return undefined;
  }
}
