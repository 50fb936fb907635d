import { hostname } from "node:os";
import { SECOND } from "../base/time.ts";
import { type Liveness, probe } from "../proc/liveness.ts";
import { someAwaiting } from "../record/awaiting.ts";
import { allCommands, idsWithin, newestIn, readNewest, type Window } from "../record/history.ts";
import { logsOfAllRepos, type RepoLogs, type Unreadable } from "../record/layout.ts";
import { listOpen } from "../record/open-index.ts";
import { type ListedCommand, readOrReport } from "../record/reader.ts";
import { currentStage } from "../record/schema.ts";
import type { Command, Report } from "./schema.ts";

export interface Query extends Window {
  all?: boolean;
  /** `owner/repo`, or the name alone, in lower case. */
  repository?: string;
}

export function isNarrowed({ repository, since, limit }: Query): boolean {
  return (repository ?? since ?? limit) !== undefined;
}

export function localReport(logsDir: string, query: Query): Report {
  const unreadable: Unreadable[] = [];
  const allLogs = logsOfAllRepos(logsDir, unreadable).filter(
    ({ repository }) => !query.repository || `/${repository.toLowerCase()}`.endsWith(`/${query.repository}`),
  );
  const commands = withLiveness(select(allLogs, query, unreadable)).filter(
    ({ state }) => query.all || state !== "ended",
  );
  if (!query.all) commands.sort(byIssue);
  return {
    version: 1,
    hostname: hostname(),
    commands,
    unreadable,
    unreachable: [],
    has_inbox: hasInbox(allLogs, commands) || undefined,
  };
}

/** Adds to each record what is computed and never stored. */
export function withLiveness(stored: ListedCommand[]): Command[] {
  const open = stored.filter(({ record }) => record.outcome === null);
  const verdicts = probe(open.map(({ record }) => record));
  const liveness = new Map(open.map((command, index) => [command, verdicts[index]]));
  const now = Date.now();

  return stored.flatMap((command) => {
    const verdict = liveness.get(command);
    if (verdict?.state !== "died") return toCommand(command, verdict, now);
    // Between the read and the probe it may have ended in good order, or been restored.
    const fresh = readOrReport(command, []) ?? command;
    const changed = fresh.record.outcome !== null || fresh.record.process_id !== command.record.process_id;
    return changed ? withLiveness([fresh]) : toCommand(fresh, verdict, now);
  });
}

/** As far as this host knows. */
function hasInbox(allLogs: RepoLogs[], shown: Command[]): boolean {
  const isOpen = (repository: string, issue: number): boolean =>
    shown.some((one) => one.issue.number === issue && one.repository === repository && one.state !== "ended");
  return (
    shown.some(({ state }) => state === "died") ||
    allLogs.some((repoLogs) => someAwaiting(repoLogs).some((issue) => !isOpen(repoLogs.repository, issue)))
  );
}

function select(allLogs: RepoLogs[], query: Query, unreadable: Unreadable[]): ListedCommand[] {
  const windowed = query.since !== undefined || query.limit !== undefined;
  if (query.all && windowed) {
    const addresses = allLogs.flatMap((repoLogs) =>
      idsWithin(repoLogs, "started", query, unreadable).map((id) => ({ repoLogs, id })),
    );
    return readNewest(addresses, query, unreadable);
  }
  const commands = allLogs.flatMap((repoLogs) => (query.all ? allCommands : listOpen)(repoLogs, unreadable));
  return query.all || windowed ? newestIn(commands, query) : commands;
}

function toCommand({ id, record }: ListedCommand, liveness: Liveness | undefined, now: number): Command {
  const stage = currentStage(record);
  const until = record.ended_at ? Date.parse(record.ended_at) : now;
  return {
    id,
    state: liveness?.state ?? "ended",
    state_reason: liveness ? ((liveness.state === "live" ? null : record.suspended?.reason) ?? liveness.reason) : null,
    stage: stage
      ? {
          name: stage.name,
          began_at: stage.began_at,
          age_seconds: Math.max(0, Math.floor((until - Date.parse(stage.began_at)) / SECOND)) || 0,
        }
      : null,
    ...record,
  };
}

function byIssue(a: Command, b: Command): number {
  if (a.repository !== b.repository) return a.repository < b.repository ? -1 : 1;
  return a.issue.number - b.issue.number || (a.id < b.id ? -1 : 1);
}
