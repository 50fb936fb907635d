// Those that any kind of Session can leave.
import { someOf } from "../base/text.ts";
import { looksLikeSource } from "../git/ignored-work.ts";
import { hasSideBranch, hasStashedWork } from "../git/leftovers.ts";
import type { Workspace } from "../git/workspace.ts";
import { filesLeftOver, ignoredLeftOver } from "../ledger/commits.ts";
import type { LooseEnd, SessionHost } from "./session.ts";

export function cutOffWork(cutOff: boolean): LooseEnd[] {
  const reason = "You ended your turn while background work was running, and it was cut off. Run it in the foreground.";
  return cutOff ? [{ name: "its background work cut off", reason }] : [];
}

/** Work that a push would leave behind. `left` tells a person of it, unless the agent's word settles it. */
export type LeftOver = LooseEnd & { left?: string };

export async function workLeftOver(host: Pick<SessionHost, "workspace" | "ledger">): Promise<LeftOver[]> {
  const { workspace } = host;
  const found = [];

  const status = await workspace.status();
  const files = await filesLeftOver(host, status);
  if (files.length > 0) {
    found.push({
      name: "uncommitted changes",
      reason:
        `You left uncommitted changes: ${someOf(files, 20)}. Only commits are delivered. Commit what belongs to the ` +
        "work, and delete scratch files of your own. Never commit a secret, and leave alone files that you didn't make.",
      left: `the agent left uncommitted files (${someOf(files, 5)})`,
    });
  }

  if (hasStashedWork(workspace)) {
    found.push({
      name: "changes in a stash",
      reason:
        "You left changes in a stash, and only commits are delivered. Look at `git stash list`. Pop and commit what " +
        "belongs to the work, and drop those of your own that don't.",
      left: "the agent left changes in a stash",
    });
  }

  const ignored = ignoredLeftOver(host, status).filter(looksLikeSource);
  if (ignored.length > 0) {
    found.push({
      name: "source files that git ignores",
      reason:
        `git ignores ${someOf(ignored, 20)}, so that is not delivered. If it belongs to the work, mend the pattern or ` +
        "use `git add --force`, and commit. If a tool made it, leave it.",
    });
  }

  if (workspace.isMidMerge()) {
    found.push({
      name: "a merge or rebase half done",
      reason: "You left a merge, rebase or cherry-pick half done. Finish it, or abort it if it isn't needed.",
      left: "the agent left a merge or rebase half done",
    });
  } else if (await hasCommitsElsewhere(workspace)) {
    found.push({
      name: "another branch checked out",
      reason:
        `You left ${workspace.branch}, and only what is on that branch is delivered. ` +
        "Go back to it, and bring along the commits that belong to the work.",
      left: "the agent left commits on another branch",
    });
  } else if (await hasSideBranch(workspace)) {
    found.push({
      name: "commits on another branch",
      reason:
        `Another branch has commits that ${workspace.branch} lacks, so they are not delivered. Bring along those that ` +
        "belong to the work. If they are a backup or a trial, leave them.",
    });
  }
  return found;
}

async function hasCommitsElsewhere(workspace: Workspace): Promise<boolean> {
  if (await workspace.isOnBranch()) return false;
  return (await workspace.history.commitsOnlyIn(["HEAD"], [await workspace.tip()])).length > 0;
}

/** The push would merge the old commits back in, and with them whatever the agent meant to take out. */
export async function rewrittenHistory(
  { workspace, fetchHead }: Pick<SessionHost, "workspace" | "fetchHead">,
  beganOn: string,
): Promise<LooseEnd[]> {
  if (await workspace.contains(beganOn)) return [];
  const isKnown = await workspace.mergeBase(beganOn, beganOn);
  if (isKnown && !(await workspace.mergeBase(beganOn, await workspace.tip()))) {
    const reason = `The branch has lost its history. Keep your files with \`git reset --soft ${beganOn}\`, and commit again.`;
    return [{ name: "the branch cut off from its history", reason, fatal: true }];
  }
  const head = await fetchHead();
  const pushed = head && (await workspace.mergeBase(beganOn, head));
  if (!pushed || (await workspace.contains(pushed))) return [];
  const reason =
    `You rewrote ${pushed}, which is on GitHub, and nothing is ever pushed by force. ` +
    `Keep your files with \`git reset --soft ${pushed}\`, and make a new commit.`;
  return [{ name: "pushed history rewritten", reason, fatal: true }];
}
