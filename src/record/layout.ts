import { basename } from "node:path";
import { namesIn } from "../base/files.ts";

/** One repository's part of the logs directory. */
export interface RepoLogs {
  repository: string;
  /** Records and logs. */
  records: string;
  /** One marker per open Command. */
  index: string;
  /** Lists of the ended ones. */
  history: string;
}

/** Where one Command's files are. */
export interface CommandAddress {
  repoLogs: RepoLogs;
  id: string;
}

export interface Unreadable {
  path: string;
  reason: string;
}

const RECORD_SUFFIX = ".command.json";
const ID = /^(\d+)-(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z-[a-z0-9]+/i;

export function repoLogsOf(logsDir: string, repository: string): RepoLogs {
  const commands = `${logsDir}/${repository}/commands`;
  return { repository, records: `${commands}/issue`, index: `${commands}/open`, history: `${commands}/ended` };
}

/** Every repository under the logs directory. A folder that can't be listed is reported and hides no other. */
export function logsOfAllRepos(logsDir: string, unreadable: Unreadable[]): RepoLogs[] {
  return repositoriesIn(logsDir, unreadable).map((repository) => repoLogsOf(logsDir, repository));
}

/** For any folder that is laid out as `<owner>/<repo>`. */
export function repositoriesIn(folder: string, unreadable: Unreadable[]): string[] {
  return listOrReport(folder, unreadable).flatMap((owner) =>
    listOrReport(`${folder}/${owner}`, unreadable).map((name) => `${owner}/${name}`),
  );
}

export function listOrReport(folder: string, unreadable: Unreadable[]): string[] {
  try {
    return namesIn(folder);
  } catch (error) {
    unreadable.push({ path: folder, reason: (error as Error).message });
    return [];
  }
}

export function idsOn(repoLogs: RepoLogs, unreadable: Unreadable[]): string[] {
  return listOrReport(repoLogs.records, unreadable)
    .filter((name) => name.endsWith(RECORD_SUFFIX))
    .map((name) => name.slice(0, -RECORD_SUFFIX.length));
}

/** Those with a marker, which may have just ended. */
export function openIds(repoLogs: RepoLogs): string[] {
  return listOrReport(repoLogs.index, []).filter((name) => !name.startsWith("."));
}

export function recordPath({ repoLogs, id }: CommandAddress): string {
  return `${repoLogs.records}/${id}${RECORD_SUFFIX}`;
}

export function commandLogPath({ repoLogs, id }: CommandAddress): string {
  return `${repoLogs.records}/${id}.log`;
}

export function sessionLogPath({ repoLogs, id }: CommandAddress, kind: string): string {
  return `${repoLogs.records}/${id}-${kind}.jsonl`;
}

/** The issue as it stood when the Run began. */
export function issueTextPath({ repoLogs, id }: CommandAddress): string {
  return `${repoLogs.records}/${id}.issue.md`;
}

export function setupLogPath({ repoLogs, id }: CommandAddress): string {
  return `${repoLogs.records}/${id}-setup.log`;
}

export function promptPath({ repoLogs, id }: CommandAddress, kind: string): string {
  return `${repoLogs.records}/${id}-${kind}.prompt.md`;
}

/** Where in a Session log each launch begins, and what the agent was told. */
export function launchesPath(sessionLog: string): string {
  return sessionLog.replace(/\.jsonl$/, ".launches");
}

export function newId(issue: number, startedAt: string): string {
  const stamp = startedAt.replace(/[-:]|\.\d+/g, "");
  const random = Buffer.from(crypto.getRandomValues(new Uint8Array(3))).toString("hex");
  return `${issue}-${stamp}-${random}`;
}

export function issueInId(id: string): number {
  return Number.parseInt(id, 10);
}

/** When the Command started, to the second, so that history can be ordered without reading it. */
export function startInId(id: string): number | undefined {
  const [, , year, month, day, hour, minute, second] = (ID.exec(id) ?? []).map(Number);
  return year && month ? Date.UTC(year, month - 1, day, hour, minute, second) : undefined;
}

/** The id of the Command that a record, log or temporary file belongs to. */
export function idInFileName(path: string): string {
  const name = basename(path);
  return ID.exec(name)?.[0] ?? name.replace(/\..*/s, "");
}
