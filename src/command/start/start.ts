import { Failure } from "../../base/errors.ts";
import { changedAt } from "../../base/files.ts";
import { isOfThisHome } from "../../config/home-id.ts";
import { issueOfBranch, ledgerPath } from "../../config/paths.ts";
import { logsDir } from "../../config/places.ts";
import { loadSettings } from "../../config/settings.ts";
import type { Driver } from "../../driver/driver.ts";
import { serverOf } from "../../github/account.ts";
import { sameName } from "../../github/issue-ref.ts";
import { isMerged, readPull } from "../../github/pulls.ts";
import { onRefusal } from "../../github/transport.ts";
import { type RepoLogs, repoLogsOf } from "../../record/layout.ts";
import type { StoredCommand } from "../../record/reader.ts";
import type { Connection, Run } from "../../run/run.ts";
import { endingByLabel } from "../../run/wanted.ts";
import { withLiveness } from "../../status/report.ts";
import { connect } from "../connect.ts";
import { openCommandsOf, ownAcrossRenames, ownIssue } from "../ownership.ts";
import { takeOver } from "../restore/take-over.ts";
import { repoOf } from "./access.ts";
import { begin } from "./begin.ts";
import { type Plan, preflight } from "./preflight.ts";
import { optionsFor, type RunRequest } from "./request.ts";

/** Another process of this home owns the issue. */
export class RunningHere extends Failure {}

/** Makes this process the driver of an issue: of its Command that died if there is one, else of a new Command. */
export async function start(driver: Driver, asked: RunRequest): Promise<Run> {
  const settings = loadSettings();
  for (const warning of settings.warnings) driver.log.warn(warning);
  const connection = await connect(driver, settings, serverOf(settings), asked.repository);
  const request = await forItsIssue(connection, asked);
  const { repository } = connection;
  const options = optionsFor(request, settings, repository.full_name);
  // Whoever sends a message once the label is off wants a Run all the same.
  if (request.beganFor === "message" && (await endingByLabel({ repo: repoOf(connection), options })))
    options.label = null;
  const repoLogs = repoLogsOf(logsDir(settings), repository.full_name);
  const makePlan = (): Promise<Plan> => driver.retryTransient(() => preflight(connection, repoLogs, request, options));

  // A Ledger is replaced whenever it changes, and that shows on its folder.
  const ledgers = ledgerPath(repoLogs.repository, "");
  const before = changedAt(ledgers);
  // A Restore skips preflight: the issue may have been closed by the very merge that the crash cut short.
  const plan = unfinished(repoLogs, request.issue) ? undefined : await makePlan();
  const lock = ownIssue(repoLogs.repository, request.issue);
  const earlier = unfinished(repoLogs, request.issue);
  if (!lock || (earlier && !earlier.record.home_id)) {
    throw alreadyRunning(`${repoLogs.repository}#${request.issue}`, earlier);
  }
  driver.keep(lock);
  if (earlier && request.beganFor) throw alreadyRunning(`${repoLogs.repository}#${request.issue}`, earlier);
  if (earlier) return takeOver(driver, settings, earlier, { request });

  driver.keep(ownAcrossRenames(repository, request.issue));
  // Another Run of the issue may have come and gone during preflight. Planning again costs no quota.
  const isCurrent = plan && changedAt(ledgers) === before;
  return begin(connection, repoLogs, options, isCurrent ? plan : await makePlan());
}

/** A pull request stands for the issue that its branch is named after. */
export async function forItsIssue(connection: Connection, request: RunRequest): Promise<RunRequest> {
  if (!request.isPullRequest) return request;
  const repo = repoOf(connection);
  const pull = await connection.driver.retryTransient(() =>
    readPull(repo, request.issue).catch(onRefusal([404], undefined)),
  );
  if (!pull) throw new Failure(`${repo.name} has no pull request ${request.issue}. Check the number.`);
  const issue = issueOfBranch(pull.head.ref);
  if (!issue || !sameName(pull.head.repo?.full_name ?? "", repo.name)) {
    throw new Failure(`${pull.html_url} is not from an Issue branch of thirdshift's. Give the URL of an issue.`);
  }
  if (pull.state === "closed" && !isMerged(pull)) {
    throw new Failure(`${pull.html_url} is closed. Reopen it, or to start afresh run its issue: ${repo.name}#${issue}`);
  }
  return { ...request, issue, isPullRequest: undefined };
}

/** The issue's open Command, if it is this home's or is running on this host. */
export function unfinished(repoLogs: RepoLogs, issue: number): StoredCommand | undefined {
  return openCommandsOf(repoLogs, issue).find((command) =>
    command.record.home_id ? isOfThisHome(command.record) : withLiveness([command])[0]?.state === "live",
  );
}

function alreadyRunning(label: string, command: StoredCommand | undefined): Failure {
  if (!command) return new RunningHere(`${label} is already being run by another process. See: thirdshift status`);
  return new RunningHere(
    `${label} is already being run by Command ${command.id} (pid ${command.record.process_id}). ` +
      "For other flags, such as --no-merge, end it first with `thirdshift stop`. " +
      `Follow it with: thirdshift logs --follow ${command.id}`,
  );
}
