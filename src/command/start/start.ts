import { Failure } from "../../base/errors.ts";
import { timestamp } from "../../base/time.ts";
import { ensureHomeId, isOfThisHome } from "../../config/home-id.ts";
import { workspacePath } from "../../config/paths.ts";
import { loadSettings, logsDir } from "../../config/settings.ts";
import type { Driver } from "../../driver/driver.ts";
import { environmentToRecord } from "../../driver/environment.ts";
import type { Options } from "../../driver/options.ts";
import { readRepository } from "../../github/repository.ts";
import { ADAPTERS } from "../../harness/adapters.ts";
import { ownIdentity } from "../../proc/liveness.ts";
import { issueTextPath, newId, type Shelf, shelfOf } from "../../record/layout.ts";
import type { StoredCommand } from "../../record/reader.ts";
import { RECORD_VERSION } from "../../record/schema.ts";
import { type Footing, Run } from "../../run/run.ts";
import type { RunRecord } from "../../run/state.ts";
import { describe } from "../../status/report.ts";
import { openCommandsOf, ownAcrossRenames, ownIssue } from "../ownership.ts";
import { takeOver } from "../restore/take-over.ts";
import { type Plan, preflight } from "./preflight.ts";
import { addCare, optionsFor, type RunRequest } from "./request.ts";

/** Makes this process the driver of an issue: of its Command that died if there is one, else of a new Command. */
export async function start(driver: Driver, request: RunRequest): Promise<Run> {
  const settings = loadSettings();
  for (const warning of settings.warnings) driver.log.warn(warning);
  const options = optionsFor(request, settings);
  const client = await driver.connect(options);
  const repository = await driver.outlast(() => readRepository(client, request.repository));
  const footing = { driver, settings, client, repository };
  const shelf = shelfOf(logsDir(settings), repository.full_name);

  // A Restore skips preflight: the issue may have been closed by the very merge that the crash cut short.
  const plan = unfinished(shelf, request.issue) ? undefined : await preflight(footing, request, options);
  const lock = ownIssue(shelf.repository, request.issue);
  const earlier = unfinished(shelf, request.issue);
  if (!lock || (earlier && !earlier.record.home_id)) {
    throw alreadyRunning(`${shelf.repository}#${request.issue}`, earlier);
  }
  driver.keep(lock);

  if (earlier) return restoreInstead(footing, earlier, request);
  driver.keep(ownAcrossRenames(repository, request.issue));
  return begin(footing, shelf, options, plan ?? (await preflight(footing, request, options)));
}

/** The issue's open Command, if it is this home's or is running on this host. */
function unfinished(shelf: Shelf, issue: number): StoredCommand | undefined {
  return openCommandsOf(shelf, issue).find((command) =>
    command.record.home_id ? isOfThisHome(command.record) : describe([command])[0]?.state === "live",
  );
}

function alreadyRunning(label: string, command: StoredCommand | undefined): Failure {
  if (!command) return new Failure(`${label} is already being run by another process. See: thirdshift status`);
  return new Failure(
    `${label} is already being run by Command ${command.id} (pid ${command.record.process_id}). ` +
      `Follow it with: thirdshift logs --follow ${command.id}`,
  );
}

async function restoreInstead(
  { driver, settings }: Footing,
  command: StoredCommand,
  request: RunRequest,
): Promise<Run> {
  const run = await takeOver(driver, settings, command, undefined);
  const ignored = addCare(run.options, request);
  if (ignored.length > 0) {
    run.log.warn(
      `the Command keeps its options, so ${ignored.join(", ")} is ignored. To start afresh, first run: ` +
        `thirdshift stop ${command.id}`,
    );
  }
  await run.save();
  return run;
}

async function begin(footing: Footing, shelf: Shelf, options: Options, plan: Plan): Promise<Run> {
  const record = await newRecord(footing, options, plan);
  const run = new Run(footing, { shelf, id: newId(plan.issue.number, record.started_at) }, record);
  run.recorder.attach(issueTextPath(run.address), plan.issueText);
  run.log.info(`Command ${run.address.id}: ${shelf.repository}#${plan.issue.number} ${plan.issue.title}`);
  await run.enter("implement");
  return run;
}

async function newRecord({ driver, repository }: Footing, options: Options, plan: Plan): Promise<RunRecord> {
  return {
    version: RECORD_VERSION,
    kind: "Run",
    repository: repository.full_name,
    issue: { number: plan.issue.number, url: plan.issue.html_url, title: plan.issue.title },
    ...ownIdentity(),
    home_id: await ensureHomeId(),
    harness: options.harness,
    model: options.model,
    effort: options.effort,
    started_at: timestamp(),
    stages: [],
    session_log: null,
    ended_at: null,
    outcome: null,
    cause: null,
    base_branch: plan.baseBranch,
    issue_branch: plan.branch,
    pull_request: plan.pull?.html_url ?? null,
    workspace: workspacePath(repository.full_name, plan.branch),
    sessions: [],
    activity: null,
    waiting: null,
    restores: [],
    suspended: null,
    next_step: null,
    driver: {
      options,
      executable: plan.executable,
      environment: environmentToRecord(ADAPTERS[options.harness], driver.env),
      identity: plan.identity,
      mark: driver.mark,
      branch: plan.branch,
      pull_number: plan.pull?.number ?? null,
      head: null,
      summary: "",
      session: null,
      repair: null,
      repairs: 0,
      rerun: null,
      checks_restarted_on: null,
      reviewed: null,
      holds: [],
      enqueued: null,
      restores_without_progress: 0,
      ending: null,
    },
  };
}
