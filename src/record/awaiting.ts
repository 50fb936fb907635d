// The issues whose last Command left something for a person: one file each, which holds that Command's id.

import { existsSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { changedAt, makeFolder, PRIVATE_FILE, readIfPresent, syncFolder, unlessMissing } from "../base/files.ts";
import { DAY } from "../base/time.ts";
import { issueInId, listOrReport, type RepoLogs } from "./layout.ts";
import { BrokenIndex } from "./lists.ts";
import type { ListedCommand } from "./reader.ts";
import { needOf } from "./schema.ts";

/** A few of their numbers, so that `status` can tell whether there are any without listing them all. */
const SAMPLE = ".sample";
const SAMPLE_SIZE = 100;
/** Ends the name of one that was closed on GitHub. */
const CLOSED = ".closed";
export const MAY_BE_REOPENED_FOR = 7 * DAY;

/** The sample is written last, so a later change to the folder is someone else's. */
export function hasAwaitingIndex(repoLogs: RepoLogs): boolean {
  const sampled = changedAt(pathOf(repoLogs, SAMPLE));
  return sampled >= 0 && sampled >= changedAt(pathOf(repoLogs, ""));
}

export function someAwaiting(repoLogs: RepoLogs): number[] {
  const numbersIn = (words: string[]): number[] => words.flatMap((word) => Number(word) || []);
  try {
    return numbersIn(readIfPresent(pathOf(repoLogs, SAMPLE))?.split(" ") ?? []);
  } catch {
    // It may be root's, after a command under sudo.
    return numbersIn(markersIn(repoLogs));
  }
}

/** With those that were closed, and may be reopened. */
export function awaitingIds(repoLogs: RepoLogs): string[] {
  const ids = markersIn(repoLogs).flatMap((name) => readIfPresent(pathOf(repoLogs, name)) ?? []);
  // As a power cut may leave one.
  if (!ids.every(issueInId)) throw new BrokenIndex();
  return ids;
}

export function wasClosed(repoLogs: RepoLogs, issue: number): boolean {
  return existsSync(pathOf(repoLogs, issue + CLOSED));
}

/** Each is the newest of its issue. */
export function noteNeeds(repoLogs: RepoLogs, commands: ListedCommand[]): void {
  makeFolder(pathOf(repoLogs, ""));
  const marked = new Set(markersIn(repoLogs).map((name) => Number.parseInt(name, 10)));
  for (const { id, record } of commands) {
    const issue = issueInId(id);
    if (marked.has(issue)) forget(repoLogs, issue);
    if (needOf(record)) writeFileSync(pathOf(repoLogs, issue), id, { mode: PRIVATE_FILE });
  }
  takeSample(repoLogs);
  syncFolder(pathOf(repoLogs, ""));
}

/** What GitHub says of these issues and their pull requests. */
export function noteFates(repoLogs: RepoLogs, fates: Map<number, { isOver: boolean; isMerged: boolean }>): void {
  if (fates.size === 0 || !hasAwaitingIndex(repoLogs)) return;
  for (const [issue, { isOver, isMerged }] of fates) {
    const [open, closed] = [pathOf(repoLogs, issue), pathOf(repoLogs, issue + CLOSED)];
    const closedAt = statSync(closed, { throwIfNoEntry: false })?.ctimeMs ?? Infinity;
    if (isMerged || (isOver && Date.now() - closedAt > MAY_BE_REOPENED_FOR)) forget(repoLogs, issue);
    else unlessMissing(() => (isOver ? renameSync(open, closed) : renameSync(closed, open)));
  }
  takeSample(repoLogs);
}

function forget(repoLogs: RepoLogs, issue: number): void {
  for (const name of [issue, issue + CLOSED]) rmSync(pathOf(repoLogs, name), { force: true });
}

function takeSample(repoLogs: RepoLogs): void {
  const open = markersIn(repoLogs).filter((name) => !name.endsWith(CLOSED));
  writeFileSync(pathOf(repoLogs, SAMPLE), open.slice(0, SAMPLE_SIZE).join(" "), { mode: PRIVATE_FILE });
}

function markersIn(repoLogs: RepoLogs): string[] {
  return listOrReport(pathOf(repoLogs, ""), []).filter((name) => name !== SAMPLE);
}

function pathOf(repoLogs: RepoLogs, name: string | number): string {
  return `${repoLogs.history}/awaiting/${name}`;
}
