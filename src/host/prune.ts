import { rmSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../base/errors.ts";
import { namesIn } from "../base/files.ts";
import { openCommandsOf, ownIssue } from "../command/ownership.ts";
import { workspacePath, workspacesPath } from "../config/paths.ts";
import { Workspace } from "../git/workspace.ts";
import { allCommands } from "../record/history.ts";
import { allShelves, idInFileName, idsOn, issueInId, recordPath, type Shelf, shelfOf } from "../record/layout.ts";
import type { StoredCommand } from "../record/reader.ts";

interface Leftover {
  path: string;
  reason: string;
}

export interface Pruning {
  commands: StoredCommand[];
  workspaces: string[];
  kept: Leftover[];
  /** What should have gone, and couldn't be removed. */
  failed: Leftover[];
}

/** Removes Commands that ended before `cutoff`, and the Workspaces that no Command and no unique work is left in. */
export async function pruneHome(logsDir: string, cutoff: number, dryRun: boolean): Promise<Pruning> {
  const pruning: Pruning = { commands: [], workspaces: [], kept: [], failed: [] };
  for (const shelf of allShelves(logsDir, pruning.kept)) {
    const old = allCommands(shelf, pruning.kept).filter((command) => endedAt(command) < cutoff);
    await attempt(shelf.records, pruning, () => {
      if (!dryRun) removeCommands(shelf, old);
      pruning.commands = pruning.commands.concat(old);
    });
  }

  const gone = new Set(pruning.commands.map(recordPath));
  for (const { repository } of allShelves(workspacesPath(), pruning.kept)) {
    const shelf = shelfOf(logsDir, repository);
    const unlisted: Leftover[] = [];
    const remaining = idsOn(shelf, unlisted).filter((id) => !gone.has(recordPath({ shelf, id })));
    // Records that can't be listed may be open.
    if (unlisted.length > 0) continue;
    const inUse = new Set(remaining.map(issueInId));
    for (const branch of namesIn(join(workspacesPath(), repository))) {
      const issue = Number(/^issue-(\d+)(-branch-\d+)?(\.removing|\.making)?$/.exec(branch)?.[1]);
      if (!issue || inUse.has(issue)) continue;
      await attempt(workspacePath(repository, branch), pruning, () =>
        pruneWorkspace(shelf, issue, branch, dryRun, pruning),
      );
    }
  }
  return pruning;
}

async function attempt(path: string, pruning: Pruning, remove: () => unknown): Promise<void> {
  try {
    await remove();
  } catch (error) {
    pruning.failed.push({ path, reason: messageOf(error) });
  }
}

function endedAt({ record }: StoredCommand): number {
  return record.outcome ? Date.parse(record.ended_at ?? record.stages.at(-1)?.began_at ?? record.started_at) : Infinity;
}

/** Files are found by name, never by the paths in a record. The record goes last, so that a crash leaves no strays. */
function removeCommands(shelf: Shelf, commands: StoredCommand[]): void {
  const ids = new Set(commands.map(({ id }) => id));
  const records = new Set(commands.map(recordPath));
  const files = namesIn(shelf.records).map((name) => `${shelf.records}/${name}`);
  const logs = files.filter((path) => ids.has(idInFileName(path)) && !path.endsWith(".command.json"));
  for (const path of [...logs, ...records]) rmSync(path, { force: true });
}

async function pruneWorkspace(
  shelf: Shelf,
  issue: number,
  branch: string,
  dryRun: boolean,
  pruning: Pruning,
): Promise<void> {
  using lock = ownIssue(shelf.repository, issue);
  if (!lock || openCommandsOf(shelf, issue).length > 0) return;
  const context = { env: process.env, signal: new AbortController().signal };
  const workspace = new Workspace(context, workspacePath(shelf.repository, branch), branch);
  // No agent has been in one that was being made, and one that was being removed had nothing unique.
  const unique = branch.includes(".")
    ? undefined
    : await workspace.uniqueWork().catch((error) => `what git can't read (${messageOf(error)})`);
  if (unique) {
    pruning.kept.push({ path: workspace.path, reason: `it holds ${unique}` });
    return;
  }
  if (!dryRun) workspace.remove();
  pruning.workspaces.push(workspace.path);
}
