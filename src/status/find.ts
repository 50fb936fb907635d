import { Failure } from "../base/errors.ts";
import { addressesOn, readNewest } from "../record/history.ts";
import { allShelves, idsOn, issueInId, type Shelf, startInId, type Unreadable } from "../record/layout.ts";
import { openCommands } from "../record/open-index.ts";
import { readCommand, readOrReport, type StoredCommand, unreadableError } from "../record/reader.ts";
import { describe } from "./report.ts";

export function findById(logsDir: string, id: string): StoredCommand {
  for (const shelf of allShelves(logsDir, [])) {
    const command = readCommand({ shelf, id });
    if (command) return command;
  }
  throw new Failure(`There is no Command ${id}. List them with: thirdshift status --all`);
}

/** The newest Command of an issue. Without a repository, the number must belong to only one. */
export function findByIssue(logsDir: string, repository: string | undefined, issue: number): StoredCommand {
  const unreadable: Unreadable[] = [];
  const matches = allShelves(logsDir, unreadable)
    .filter((shelf) => repository === undefined || shelf.repository.toLowerCase() === repository.toLowerCase())
    .flatMap((shelf) => newestOf(shelf, issue, unreadable) ?? []);

  if (matches.length > 1) {
    const choices = matches.map(({ shelf }) => `${shelf.repository}#${issue}`).sort();
    throw new Failure(`${issue} is an issue of several repositories. Name one: ${choices.join(", ")}`);
  }
  if (matches[0]) return matches[0];
  if (unreadable[0]) throw unreadableError(unreadable[0]);
  throw new Failure(`There is no Command for ${repository ?? ""}#${issue}. List them with: thirdshift status --all`);
}

/** The newest Command of the issue that a pull request is for. */
export function findByPull(logsDir: string, repository: string, pull: number): StoredCommand {
  const shelves = allShelves(logsDir, []).filter(
    (shelf) => shelf.repository.toLowerCase() === repository.toLowerCase(),
  );
  const newestFirst = addressesOn(shelves, []).sort((a, b) => (startInId(b.id) ?? 0) - (startInId(a.id) ?? 0));
  for (const address of newestFirst) {
    const { record } = readOrReport(address, []) ?? {};
    if (record?.pull_request?.endsWith(`/pull/${pull}`)) return findByIssue(logsDir, repository, record.issue.number);
  }
  throw new Failure(
    `There is no Command for the pull request ${repository}#${pull}. List them with: thirdshift status --all`,
  );
}

function newestOf(shelf: Shelf, issue: number, unreadable: Unreadable[]): StoredCommand | undefined {
  const isOfIssue = (id: string): boolean => issueInId(id) === issue;
  // No Run starts beside a live or restorable Command, so such a one is the newest, and history needn't be listed.
  const [open, another] = openCommands(shelf, [], isOfIssue);
  if (open && !another && (open.record.home_id || describe([open])[0]?.state === "live")) return open;
  const addresses = idsOn(shelf, unreadable)
    .filter(isOfIssue)
    .map((id) => ({ shelf, id }));
  // Only records at least as new as the one that is found are read, so one that can't be may be the one that is meant.
  const newer: Unreadable[] = [];
  const [newest] = readNewest(addresses, { limit: 1 }, newer);
  if (newer[0]) throw unreadableError(newer[0]);
  return newest;
}
