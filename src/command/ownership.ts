// Who may work on an issue. Whatever drives, closes or prunes a Command asks here first.
import { Failure } from "../base/errors.ts";
import { lockPath } from "../config/paths.ts";
import type { Repository } from "../github/repository.ts";
import { type Lock, tryLock } from "../proc/lock.ts";
import { issueInId, type RepoLogs } from "../record/layout.ts";
import { openCommands } from "../record/open-index.ts";
import { readCommand, type StoredCommand } from "../record/reader.ts";

/** Undefined while another process owns the issue. Liveness is only for display; this decides. */
export function ownIssue(repository: string, issue: number, patienceMs?: number): Lock | undefined {
  return tryLock(lockPath(`${repository}/issue-${issue}`), patienceMs);
}

/** Owns a Command's issue and reads its record again, which only then is sure to stay as it is read. */
export function ownCommand(
  stale: StoredCommand,
  patienceMs?: number,
): (Disposable & { command: StoredCommand }) | undefined {
  using held = new DisposableStack();
  if (!held.use(ownIssue(stale.record.repository, stale.record.issue.number, patienceMs))) return undefined;
  const command = readCommand(stale);
  if (!command) throw new Failure(`the record of ${stale.id} has been removed`);
  return Object.assign(held.move(), { command });
}

/** `ownIssue` goes by the repository's name, and so can't see a Run that began before a rename. */
export function ownAcrossRenames({ id, full_name }: Repository, issue: number): Lock | undefined {
  if (id === undefined) return undefined;
  const lock = tryLock(lockPath(`repository-${id}-issue-${issue}`));
  if (lock) return lock;
  throw new Failure(`${full_name}#${issue} is already being run, under an earlier name. See: thirdshift status`);
}

export function openCommandsOf(repoLogs: RepoLogs, issue: number): StoredCommand[] {
  return openCommands(repoLogs, [], (id) => issueInId(id) === issue);
}
