import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Failure, messageOf } from "../../base/errors.ts";
import { namesIn, removeTree } from "../../base/files.ts";
import { isFirstFormat } from "../../command/first-format.ts";
import { openCommandsOf, ownIssue } from "../../command/ownership.ts";
import { ledgerOfCommand, readLedger, runRecordOf } from "../../command/stored.ts";
import {
  cachePath,
  home,
  ledgersPath,
  sandboxesPath,
  sandboxPath,
  workspacePath,
  workspacesPath,
} from "../../config/paths.ts";
import { logsDir } from "../../config/places.ts";
import { githubHost, type Settings, settingsFor } from "../../config/settings.ts";
import { childEnvironment } from "../../driver/environment.ts";
import { openWorkspace, SHORT_DEADLINE } from "../../driver/workspaces.ts";
import { tagsInCache } from "../../git/cache.ts";
import { borrowObjects } from "../../git/checkout.ts";
import { uniqueWork } from "../../git/unique-work.ts";
import { serverOf, signIn } from "../../github/account.ts";
import { remember } from "../../ledger/ledger.ts";
import { readEnding } from "../../pull/fate.ts";
import { updateLists, withListsLocked } from "../../record/ended-index.ts";
import { allCommands } from "../../record/history.ts";
import {
  idInFileName,
  idsOn,
  issueInId,
  logsOfAllRepos,
  type RepoLogs,
  recordPath,
  repoLogsOf,
  repositoriesIn,
} from "../../record/layout.ts";
import { type ListedCommand, readOrReport } from "../../record/reader.ts";
import { wasConfined } from "../../sandbox/sandbox.ts";
import { removeHomesTraces, removeTraces } from "./traces.ts";

interface Leftover {
  path: string;
  reason: string;
}

export interface Pruning {
  commands: ListedCommand[];
  workspaces: string[];
  kept: Leftover[];
  /** What should have gone, and couldn't be removed. */
  failed: Leftover[];
}

export interface PruneOptions {
  settings: Settings;
  /** In epoch milliseconds. */
  cutoff: number;
  dryRun: boolean;
}

/** Removes Commands that ended before `cutoff`, and the Workspaces that no Command and no unique work is left in. */
export async function pruneHome(options: PruneOptions): Promise<Pruning> {
  const { settings, cutoff, dryRun } = options;
  const logs = logsDir(settings);
  const pruning: Pruning = { commands: [], workspaces: [], kept: [], failed: [] };
  for (const repoLogs of logsOfAllRepos(logs, pruning.kept)) {
    const old = allCommands(repoLogs, pruning.kept).filter((command) => endedAt(command) < cutoff);
    await attempt(repoLogs.records, pruning, async () => {
      const spent = dryRun ? old : await withHoldsKept(old, settings, pruning);
      if (!dryRun && spent.length > 0) removeCommands(repoLogs, spent);
      pruning.commands = pruning.commands.concat(spent);
    });
  }

  const gone = new Set(pruning.commands.map(recordPath));
  for (const repository of new Set(
    [workspacesPath(), ledgersPath()].flatMap((root) => repositoriesIn(root, pruning.kept)),
  )) {
    const repoLogs = repoLogsOf(logs, repository);
    const unlisted: Leftover[] = [];
    const remaining = idsOn(repoLogs, unlisted).filter((id) => !gone.has(recordPath({ repoLogs, id })));
    // Records that can't be listed may be open.
    if (unlisted.length > 0) continue;
    const inUse = new Set(remaining.map(issueInId));
    // A conversation outlasts its Workspace.
    const branches = [workspacesPath(), sandboxesPath()].flatMap((root) => namesIn(join(root, repository)));
    for (const branch of new Set(branches)) {
      const issue = Number(/^issue-(\d+)(-branch-\d+)?(\.removing|\.making.*)?$/.exec(branch)?.[1]);
      if (!issue || inUse.has(issue)) continue;
      await attempt(workspacePath(repository, branch), pruning, () =>
        pruneWorkspace({ repoLogs, issue, branch }, options, pruning),
      );
    }
    const keep = (reason: string): unknown => pruning.kept.push({ path: join(ledgersPath(), repository), reason });
    if (!dryRun) await attempt(repository, pruning, () => removeTraces(repoLogs, inUse, settings, keep));
  }
  if (!dryRun) await attempt(home(), pruning, removeHomesTraces);
  return pruning;
}

async function attempt(path: string, pruning: Pruning, remove: () => unknown): Promise<void> {
  try {
    await remove();
  } catch (error) {
    pruning.failed.push({ path, reason: messageOf(error) });
  }
}

function endedAt({ record }: ListedCommand): number {
  return record.outcome ? Date.parse(record.ended_at ?? record.stages.at(-1)?.began_at ?? record.started_at) : Infinity;
}

/** Files are found by name, never by the paths in a record. The record goes last, so that a crash leaves no strays. */
function removeCommands(repoLogs: RepoLogs, commands: ListedCommand[]): void {
  const ids = new Set(commands.map(({ id }) => id));
  const records = new Set(commands.map(recordPath));
  const files = namesIn(repoLogs.records).map((name) => `${repoLogs.records}/${name}`);
  const logs = files.filter((path) => ids.has(idInFileName(path)) && !path.endsWith(".command.json"));
  for (const path of [...logs, ...records]) rmSync(path, { force: true });
  withListsLocked(repoLogs, () => updateLists(repoLogs));
}

/** 0.1.0 kept Holds in its records alone, so those go only once they are in a Ledger. */
async function withHoldsKept(
  commands: ListedCommand[],
  settings: Settings,
  pruning: Pruning,
): Promise<ListedCommand[]> {
  const staying = new Set<number>();
  for (const listed of commands.filter(({ record }) => record.outcome !== "merged")) {
    const command = readOrReport(listed, []);
    if (!command || !isFirstFormat(command.raw)) continue;
    const { repository, issue } = command.record;
    try {
      using lock = ownIssue(repository, issue.number);
      const record = runRecordOf(command, settings);
      if (!lock) throw new Failure("its issue is being run");
      const ledger = typeof record === "string" ? undefined : ledgerOfCommand(command, record);
      if (ledger?.on_github || ledger?.holds.length) await remember(ledger, {});
    } catch (error) {
      staying.add(issue.number);
      pruning.kept.push({ path: recordPath(command), reason: messageOf(error) });
    }
  }
  return commands.filter(({ record }) => !staying.has(record.issue.number));
}

async function pruneWorkspace(
  { repoLogs, issue, branch }: { repoLogs: RepoLogs; issue: number; branch: string },
  { settings, dryRun }: PruneOptions,
  pruning: Pruning,
): Promise<void> {
  using lock = ownIssue(repoLogs.repository, issue);
  if (!lock || openCommandsOf(repoLogs, issue).length > 0) return;
  const { repository } = repoLogs;
  const context = { env: childEnvironment(crypto.randomUUID()), signal: new AbortController().signal };
  // What a confined agent has left must not run outside, whatever the settings say today.
  const { sandbox } = settingsFor(settings, repository);
  const enabled = sandbox.enabled || wasConfined(repository, branch);
  const place = { host: githubHost(settings), repository };
  const options = { sandbox: { ...sandbox, enabled }, pass_env: [], session: settings.session };
  const waiting = { deadlineMs: () => 3 * SHORT_DEADLINE };
  const workspace = await openWorkspace(context, { place, branch, settings, options }, waiting);
  // The home may have been moved.
  if (!dryRun) borrowObjects(workspace.path, cachePath(repository));
  // No agent has been in one that was being made, and one that was being removed had nothing unique.
  const unique =
    branch.includes(".") || !workspace.exists()
      ? undefined
      : await uniqueWork(workspace, { commits: [], tags: () => tagsInCache(context, repository) }).catch(
          (error) => `what git can't read (${messageOf(error)})`,
        );
  if (unique) {
    pruning.kept.push({ path: workspace.path, reason: `it holds ${unique}` });
    return;
  }
  if (workspace.exists()) pruning.workspaces.push(workspace.path);
  const reason = await whyConversationIsNeeded({ repoLogs, issue, branch }, settings);
  if (reason) pruning.kept.push({ path: sandboxPath(repository, branch), reason });
  if (dryRun) return;
  workspace.remove();
  if (!reason) removeTree(sandboxPath(repository, branch));
}

/** Feedback or an answer can come for as long as the pull request or the question is open. */
async function whyConversationIsNeeded(
  place: { repoLogs: RepoLogs; issue: number; branch: string },
  settings: Settings,
): Promise<string | undefined> {
  const { repository } = place.repoLogs;
  if (!existsSync(sandboxPath(repository, place.branch))) return undefined;
  try {
    const ledger = readLedger({ ...place, base: "" });
    if (!ledger.pull && !ledger.question) return undefined;
    const { client } = signIn(
      { settings, server: serverOf(settings), repository },
      { signal: AbortSignal.timeout(SHORT_DEADLINE) },
    );
    const ending = await readEnding({ repo: { client, name: repository }, ledger, issueNumber: place.issue });
    return ending
      ? undefined
      : `it holds the conversation, and the ${ledger.pull ? "pull request" : "question"} is open`;
  } catch (error) {
    return `it holds a conversation that may still be needed (${messageOf(error)})`;
  }
}
