// What people, and GitHub itself, can do to the pull request while the Run is at work.
import { isMerged, type Pull, pullsFrom, readPull } from "../../github/pulls.ts";
import type { Run } from "../run.ts";
import type { Ending, Next } from "../state.ts";
import { updateFromBase } from "./publish.ts";

/** The Run's pull request, if there is one. GitHub comes before the record: one opened just before a crash counts. */
export async function findPull(run: Run): Promise<Pull | undefined> {
  if (run.state.pull_number !== null) return readPull(run.repo, run.state.pull_number);
  const pulls = await pullsFrom(run.repo, run.state.branch);
  const pull = pulls.find(({ state }) => state === "open") ?? pulls[0];
  if (pull) notePull(run, pull);
  return pull;
}

export function notePull({ state, record }: Run, pull: Pull): void {
  state.pull_number = pull.number;
  record.pull_request = pull.html_url;
}

/** How the Run ends, if its pull request is no longer open. */
export function endingOf(pull: Pull | undefined): Ending | undefined {
  if (pull && isMerged(pull)) return { outcome: "merged", cause: null };
  if (pull?.state === "closed") {
    return { outcome: "failed", cause: "someone closed the pull request without merging it" };
  }
  return undefined;
}

/** Spares a Session or a push for a pull request that is gone. */
export async function endedMeanwhile(run: Run): Promise<Ending | undefined> {
  return run.state.pull_number === null ? undefined : endingOf(await findPull(run));
}

export type Sighting =
  | { is: "changed"; next: Next }
  /** GitHub hasn't caught up with the last push. */
  | { is: "lagging" }
  | { is: "current"; pull: Pull };

/** Looks at the pull request, and deals with anything that makes the watched commit the wrong one to judge or merge. */
export async function reconcilePull(run: Run): Promise<Sighting> {
  const { state, record, cache } = run;
  const pull = await findPull(run);
  const changed = (next: Next): Sighting => ({ is: "changed", next });
  const ending = endingOf(pull);
  if (ending) return changed(ending);
  if (!pull || !state.head) return changed("pull request");

  if (pull.base.ref !== record.base_branch) {
    const news = `the pull request was retargeted from ${record.base_branch} to ${pull.base.ref}`;
    await run.workspace.track(pull.base.ref, await run.fetchBase(pull.base.ref));
    run.log.info(`Someone else stepped in: ${news}`);
    run.hold(news);
    record.base_branch = pull.base.ref;
    state.checks_restarted_on = state.head;
    return changed("CI watch");
  }

  if (pull.head.sha !== state.head) {
    // The API lags a push by seconds. git doesn't.
    const tip = await cache.fetch(state.branch);
    if (!tip || tip === state.head) return { is: "lagging" };
    run.log.info(`${state.branch} has moved to ${tip.slice(0, 7)}`);
    state.head = tip;
    return changed("CI watch");
  }

  if (pull.mergeable === false && !(await cache.contains(state.head, await run.fetchBase()))) {
    run.log.info(`The pull request conflicts with ${record.base_branch}`);
    return changed(await updateFromBase(run));
  }
  return { is: "current", pull };
}

/**
 * Null until GitHub has worked it out, and a conflict that `reconcilePull` let pass is news from before the last push.
 */
export function mergeabilityIsKnown(pull: Pull): boolean {
  return pull.mergeable !== null && pull.mergeable !== false;
}
