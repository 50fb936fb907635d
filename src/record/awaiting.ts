// The issues whose last Command left something for a person: one file each, which holds that Command's id.

import { existsSync, rmSync, writeFileSync } from "node:fs";
import { makeFolder, PRIVATE_FILE, readIfPresent } from "../base/files.ts";
import { issueInId, listOrReport, type RepoLogs } from "./layout.ts";
import type { StoredCommand } from "./reader.ts";
import { needOf } from "./schema.ts";

/** A few of their numbers, so that `status` can tell whether there are any without listing them all. */
const SAMPLE = ".sample";
const SAMPLE_SIZE = 100;

export function hasAwaitingIndex(repoLogs: RepoLogs): boolean {
  return existsSync(`${folderOf(repoLogs)}/${SAMPLE}`);
}

export function someAwaiting(repoLogs: RepoLogs): number[] {
  return (readIfPresent(`${folderOf(repoLogs)}/${SAMPLE}`) ?? "").split(" ").flatMap((word) => Number(word) || []);
}

export function awaitingIds(repoLogs: RepoLogs): string[] {
  return issuesIn(repoLogs).flatMap((issue) => readIfPresent(`${folderOf(repoLogs)}/${issue}`) ?? []);
}

/** Each is the newest of its issue. */
export function noteNeeds(repoLogs: RepoLogs, commands: StoredCommand[]): void {
  makeFolder(folderOf(repoLogs));
  const marked = new Set(issuesIn(repoLogs));
  for (const { id, record } of commands) {
    const issue = String(issueInId(id));
    if (needOf(record)) writeFileSync(`${folderOf(repoLogs)}/${issue}`, id, { mode: PRIVATE_FILE });
    else if (marked.has(issue)) rmSync(`${folderOf(repoLogs)}/${issue}`, { force: true });
  }
  takeSample(repoLogs);
}

/** For issues that GitHub says are over. */
export function forgetNeeds(repoLogs: RepoLogs, issues: number[]): void {
  if (issues.length === 0 || !hasAwaitingIndex(repoLogs)) return;
  for (const issue of issues) rmSync(`${folderOf(repoLogs)}/${issue}`, { force: true });
  takeSample(repoLogs);
}

function takeSample(repoLogs: RepoLogs): void {
  writeFileSync(`${folderOf(repoLogs)}/${SAMPLE}`, issuesIn(repoLogs).slice(0, SAMPLE_SIZE).join(" "), {
    mode: PRIVATE_FILE,
  });
}

function issuesIn(repoLogs: RepoLogs): string[] {
  return listOrReport(folderOf(repoLogs), []).filter((name) => name !== SAMPLE);
}

function folderOf(repoLogs: RepoLogs): string {
  return `${repoLogs.history}/awaiting`;
}
