import { Failure } from "../base/errors.ts";
import { idsAround, readNewest } from "../record/history.ts";
import { issueInId, logsOfAllRepos, type RepoLogs, type Unreadable } from "../record/layout.ts";
import { openCommands } from "../record/open-index.ts";
import { readCommand, readOrReport, type StoredCommand, unreadableError } from "../record/reader.ts";
import { withLiveness } from "./report.ts";

/** On this host. */
export class NoSuchCommand extends Failure {}

export function findById(logsDir: string, id: string): StoredCommand {
  for (const repoLogs of logsOfAllRepos(logsDir, [])) {
    const command = readCommand({ repoLogs, id });
    if (command) return command;
  }
  throw new NoSuchCommand(`There is no Command ${id}. List them with: thirdshift status --all`);
}

/** The newest Command of an issue. Without a repository, the number must belong to only one. */
export function findByIssue(logsDir: string, repository: string | undefined, issue: number): StoredCommand {
  const unreadable: Unreadable[] = [];
  const matches = logsOfReposNamed(logsDir, repository, unreadable).flatMap(
    (repoLogs) => newestOf(repoLogs, issue, unreadable) ?? [],
  );

  if (matches.length > 1) {
    const choices = matches.map(({ repoLogs }) => `${repoLogs.repository}#${issue}`).sort();
    throw new Failure(`${issue} is an issue of several repositories. Name one: ${choices.join(", ")}`);
  }
  if (matches[0]) return matches[0];
  if (unreadable[0]) throw unreadableError(unreadable[0]);
  throw new NoSuchCommand(
    `There is no Command for ${repository ?? ""}#${issue}. List them with: thirdshift status --all`,
  );
}

/** The newest Command of the issue that a pull request is for. */
export function findByPull(logsDir: string, repository: string, pull: number, orElse?: Error): StoredCommand {
  for (const repoLogs of logsOfReposNamed(logsDir, repository, [])) {
    for (const id of idsAround(repoLogs, "pull", pull, []).reverse()) {
      const { record } = readOrReport({ repoLogs, id }, []) ?? {};
      if (record?.pull_request?.endsWith(`/pull/${pull}`)) return findByIssue(logsDir, repository, record.issue.number);
    }
  }
  throw (
    orElse ??
    new NoSuchCommand(
      `There is no Command for the pull request ${repository}#${pull}. List them with: thirdshift status --all`,
    )
  );
}

function logsOfReposNamed(logsDir: string, repository: string | undefined, unreadable: Unreadable[]): RepoLogs[] {
  const isMeant = (repoLogs: RepoLogs): boolean => repoLogs.repository.toLowerCase() === repository?.toLowerCase();
  return logsOfAllRepos(logsDir, unreadable).filter((repoLogs) => repository === undefined || isMeant(repoLogs));
}

function newestOf(repoLogs: RepoLogs, issue: number, unreadable: Unreadable[]): StoredCommand | undefined {
  const isOfIssue = (id: string): boolean => issueInId(id) === issue;
  // No Run starts beside a live or restorable Command, so such a one is the newest.
  const [open, another] = openCommands(repoLogs, [], isOfIssue);
  if (open && !another && (open.record.home_id || withLiveness([open])[0]?.state === "live")) return open;
  const addresses = idsAround(repoLogs, "issue", issue, unreadable)
    .filter(isOfIssue)
    .map((id) => ({ repoLogs, id }));
  // Only records at least as new as the one that is found are read, so one that can't be may be the one that is meant.
  const newer: Unreadable[] = [];
  const [newest] = readNewest(addresses, { limit: 1 }, newer);
  if (newer[0]) throw unreadableError(newer[0]);
  return newest;
}
