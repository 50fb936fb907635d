// How commits move between the Workspace and GitHub: always through the cache, by merging, and never by force.
// Where something must come first, such as a Repair of a conflict, these name that stage. Otherwise they give nothing.
import { Failure, Transient } from "../../base/errors.ts";
import { refFor } from "../../git/cache.ts";
import { fetchLfsFiles } from "../../git/checkout.ts";
import type { Run } from "../run.ts";
import type { Next } from "../state.ts";
import { beginRepair } from "./repairs.ts";
import { awaitsReview } from "./security.ts";

/** Pushes the Issue branch, with whatever others pushed to it merged in. Names a stage if that must come first. */
export async function publish(run: Run): Promise<Next | undefined> {
  if (await awaitsReview(run)) return "Security review";
  const conflict = await catchUp(run);
  if (conflict) return conflict;
  if (await push(run)) return undefined;
  throw new Transient(`someone else has just pushed to ${run.state.branch}`);
}

/** Merges the Base branch as it is now, and pushes the result. Only a conflict costs a Repair. */
export async function updateFromBase(run: Run): Promise<Next> {
  const conflict = (await catchUp(run)) ?? (await mergeIn(run, await run.fetchBase(), run.record.base_branch));
  return conflict ?? (await publish(run)) ?? "CI watch";
}

/** Takes in the commits that others have pushed to the Issue branch. */
export async function catchUp(run: Run): Promise<Next | undefined> {
  const { workspace, state } = run;
  const theirs = await run.cache.fetch(state.branch);
  if (!theirs) return undefined;
  const removed = await removedFromGitHub(run, theirs);
  if (!removed) return mergeIn(run, theirs, state.branch);

  // Merging would bring back what a person took out, perhaps a secret.
  if (removed !== (await workspace.tip())) {
    throw new Failure(`someone rewrote the history of ${state.branch} on GitHub. Rebase the Workspace onto ${theirs}`);
  }
  await workspace.moveTo(theirs);
  await workspace.track(state.branch, theirs);
  return undefined;
}

/** For a Run that is ending: pushes if nothing stands in the way, and merges nothing. */
export async function pushAsItIs(run: Run): Promise<boolean> {
  const theirs = await run.cache.fetch(run.state.branch);
  return !(theirs && (await removedFromGitHub(run, theirs))) && push(run);
}

async function mergeIn(run: Run, commit: string, branch: string): Promise<Next | undefined> {
  const { workspace } = run;
  const name = `origin/${branch}`;
  await workspace.track(branch, commit);
  if (await workspace.contains(commit)) return undefined;
  run.log.info(`Merging ${name} into the Workspace`);
  await fetchLfsFiles(run.driver, run.cache, commit);
  const wasReviewed = run.state.reviewed === (await workspace.tip());
  if (!(await workspace.merge(commit, name))) return beginRepair(run, { cause: "conflict", commit, name });
  if (wasReviewed) run.state.reviewed = await workspace.tip();
  return undefined;
}

/** The commit that the Workspace last saw on GitHub, if it builds on that and a forced push has taken it away. */
async function removedFromGitHub({ cache, workspace, state }: Run, theirs: string): Promise<string | undefined> {
  const known = await workspace.tracked(state.branch);
  if (!known || known === theirs || (await cache.contains(theirs, known))) return undefined;
  return (await workspace.contains(known)) ? known : undefined;
}

async function push(run: Run): Promise<boolean> {
  const { cache, workspace, ledger, state, record } = run;
  const tip = await workspace.tip();
  await cache.take(workspace.path, tip, state.branch);
  // Made here is what neither the Workspace nor the cache ever got from GitHub.
  const received = [...(await workspace.received()), refFor(record.base_branch), refFor(state.branch)];
  await ledger.noteMade(await cache.commitsOnlyIn(tip, received));
  await cache.pushLfs(workspace.path, tip);
  if (!(await cache.push(tip, state.branch))) return false;
  await ledger.notePushed();
  await workspace.track(state.branch, tip);
  state.head = tip;
  run.log.info(`Pushed ${state.branch} at ${tip.slice(0, 7)}`);
  return true;
}
