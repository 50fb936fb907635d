import { Failure } from "../../base/errors.ts";
import { Ledger } from "../../git/ledger.ts";
import type { Remote } from "../../git/remote.ts";
import type { Workspace } from "../../git/workspace.ts";
import type { Repo } from "../../github/client.ts";
import { type Pull, pullsFrom } from "../../github/pulls.ts";
import type { RunRequest } from "./request.ts";

export interface BranchPlan {
  branch: string;
  baseBranch: string;
  /** The open pull request from that branch. */
  pull: Pull | undefined;
}

/** Chooses the Issue branch: the first whose pull request, if it has one, is still open. */
export async function planBranch(
  repo: Repo,
  remote: Remote,
  request: RunRequest,
  defaultBranch: string,
): Promise<BranchPlan> {
  const { branch, pull } = await firstUnfinished(repo, request.issue);
  const baseBranch = request.base ?? pull?.base.ref ?? defaultBranch;
  const tips = await remote.branches([baseBranch, branch]);

  if (!tips.has(baseBranch)) {
    throw new Failure(`${repo.name} has no branch ${baseBranch}. Name an existing Base branch with --base.`);
  }
  if (baseBranch === branch) throw new Failure(`${branch} is this issue's own branch. Name another with --base.`);
  const tip = tips.get(branch);
  if (tip && !request.continue && !new Ledger(repo.name, branch).madeBranch(tip)) {
    throw new Failure(
      `The branch ${branch} is already on GitHub${pull ? ` (${pull.html_url})` : ""}, and no Run of this home made it. ` +
        "It may be a colleague's or another host's. To build on it, run again with --continue.",
    );
  }
  if (pull && pull.base.ref !== baseBranch) {
    throw new Failure(
      `${pull.html_url} targets ${pull.base.ref}, not ${baseBranch}. Retarget it, or leave out --base.`,
    );
  }
  return { branch, baseBranch, pull };
}

/** Work that began on one Base branch would bring that branch's commits into another. */
export async function checkKeptWorkspace(workspace: Workspace, { baseBranch, pull }: BranchPlan): Promise<void> {
  if (pull || !(await workspace.isRepository()) || (await workspace.tracked(baseBranch))) return;
  throw new Failure(
    `${workspace.path} holds earlier work that didn't begin on ${baseBranch}. ` +
      "Give the --base of that Run, or move the folder away to start afresh.",
  );
}

async function firstUnfinished(repo: Repo, issue: number): Promise<Omit<BranchPlan, "baseBranch">> {
  for (let attempt = 1; ; attempt++) {
    const branch = attempt === 1 ? `issue-${issue}` : `issue-${issue}-branch-${attempt}`;
    const pulls = await pullsFrom(repo, branch);
    const pull = pulls.find(({ state }) => state === "open");
    if (pull || pulls.length === 0) return { branch, pull };
  }
}
