import type { CheckRun, Checks, CommitStatus, WorkflowRun } from "./checks.ts";

/** `waiting` is for an environment's approval. `stuck` is a result that no change to the code can mend. */
type CheckState = "passed" | "running" | "waiting" | "failed" | "cancelled" | "stuck";

/** The latest attempt of one check, whichever kind of CI it comes from. */
export interface Check {
  name: string;
  state: CheckState;
  /** The result in GitHub's own word. */
  result: string;
  url: string | null;
  /** What the CI system says beside its log. */
  details: string;
  source: "check run" | "status" | "workflow run";
  /** The workflow or app that reports it. With the name, this tells one check on different commits. */
  origin: string;
  appId: number | null;
  /** Set for Actions, where a check run's id is its job's. */
  jobId: number | null;
  workflowRun: WorkflowRun | null;
}

const CONCLUSIONS = new Map<string, CheckState>([
  ["success", "passed"],
  ["neutral", "passed"],
  ["skipped", "passed"],
  ["failure", "failed"],
  ["error", "failed"],
  ["timed_out", "failed"],
  ["startup_failure", "failed"],
  ["cancelled", "cancelled"],
  ["pending", "running"],
  ["stale", "running"],
]);

/**
 * Drops every attempt that a later one has superseded. The order of GitHub's lists plays no part. `mayNeverEnd` tells
 * of jobs that the others of their workflow are not to wait for.
 */
export function latestAttempts(
  { checkRuns, statuses, workflowRuns }: Checks,
  mayNeverEnd: (job: Check) => boolean = () => false,
): Check[] {
  const runOfSuite = new Map(workflowRuns.map((run) => [run.check_suite_id ?? -1, run]));
  const runOf = (check: CheckRun): WorkflowRun | undefined =>
    isReport(check) ? undefined : runOfSuite.get(check.check_suite?.id ?? Number.NaN);
  const isActions = (check: CheckRun): boolean =>
    runOf(check) !== undefined || (check.app?.slug === "github-actions" && !isReport(check));
  const jobs = newestBy(
    checkRuns.filter((check) => !isLeftOver(check, runOf(check))),
    (check) => `${check.app?.id} ${isActions(check) ? check.check_suite?.id : ""} ${check.name}`,
  ).map((check) => fromCheckRun(check, runOf(check), isActions(check)));
  const jobsOfRun = Map.groupBy(jobs, (job) => job.workflowRun);

  // Names can't match runs up: cancelled matrix jobs keep unexpanded ones, and two workflows may share one.
  // A run that skipped everything, as one for a new label does, replaces no result.
  const runs = newestBy(workflowRuns, (run) => `${run.workflow_id} ${run.event} ${run.conclusion === "skipped"}`);
  const ofWorkflows = runs.flatMap((run) => checksOfRun(run, jobsOfRun.get(run) ?? [], mayNeverEnd));
  const others = [...(jobsOfRun.get(null) ?? []), ...statuses.map(fromStatus)];
  return [...ofWorkflows, ...failuresSkippedSince(jobs, runs, ofWorkflows), ...others];
}

/** A run that skips a job has not made up for that job's failure in the run before. */
function failuresSkippedSince(jobs: Check[], current: WorkflowRun[], latest: Check[]): Check[] {
  const keyOf = ({ origin, workflowRun, name }: Check): string => `${origin} ${workflowRun?.event} ${name}`;
  const skipped = new Set(latest.filter(({ result }) => result === "skipped").map(keyOf));
  // The jobs are oldest first, so the last result of each stays.
  const results = new Map(jobs.filter(({ result }) => result !== "skipped").map((job) => [keyOf(job), job]));
  return [...results.values()].filter(
    (job) => job.workflowRun && !current.includes(job.workflowRun) && job.state === "failed" && skipped.has(keyOf(job)),
  );
}

/** What a test reporter adds through the API. GitHub files it under any one of the commit's workflow runs. */
function isReport({ output, html_url }: CheckRun): boolean {
  return Boolean(output?.title || output?.summary) && !html_url?.includes("/job/");
}

/** By its own result, where its state may say that it is yet to be settled. */
export function hasFailed({ result }: Check): boolean {
  return CONCLUSIONS.get(result) === "failed";
}

/** Such as Copilot's review. It runs none of the repository's tests, and can't be re-run. */
export function isStartedByGitHub({ workflowRun }: Check): boolean {
  return workflowRun?.event === "dynamic";
}

function checksOfRun(run: WorkflowRun, jobs: Check[], mayNeverEnd: (job: Check) => boolean): Check[] {
  const unfinished = jobs.filter(({ state }) => state === "running" || state === "waiting");
  const isHeldUp = unfinished.length > 0 && unfinished.every((job) => job.state === "waiting" || mayNeverEnd(job));
  if (run.status !== "completed" && isHeldUp) return jobs;

  // While its workflow runs, a failure may be allowed or an earlier attempt's, and can't be re-run anyway.
  const isEarly = (job: Check): boolean => run.status !== "completed" && job.state !== "passed";
  const checks = jobs.map((job): Check => (isEarly(job) ? { ...job, state: "running" } : job));
  // The run speaks for itself unless one of its jobs already says the same: it may have no jobs at all.
  const own = fromWorkflowRun(run);
  return checks.some(({ state }) => state === own.state) ? checks : [...checks, own];
}

function fromCheckRun(check: CheckRun, run: WorkflowRun | undefined, isActions: boolean): Check {
  return {
    name: check.name,
    state: stateOf(check),
    result: check.conclusion ?? check.status,
    url: check.html_url ?? null,
    details: [check.output?.title, check.output?.summary, check.output?.text].filter(Boolean).join("\n"),
    source: "check run",
    origin: run ? `workflow ${run.workflow_id}` : `app ${check.app?.id}`,
    appId: check.app?.id ?? null,
    jobId: isActions || !check.app?.slug ? check.id : null,
    workflowRun: run ?? null,
  };
}

/** A job that didn't pass can still be read after a later attempt of its workflow run has succeeded. */
function isLeftOver(check: CheckRun, run: WorkflowRun | undefined): boolean {
  if (!run) return false;
  const beforeAttempt = Date.parse(check.completed_at ?? "") < Date.parse(run.run_started_at ?? "");
  return run.run_attempt > 1 && run.conclusion === "success" && beforeAttempt && stateOf(check) !== "passed";
}

function fromWorkflowRun(run: WorkflowRun): Check {
  return {
    name: run.name ?? `workflow ${run.workflow_id}`,
    state: stateOf(run),
    result: run.conclusion ?? run.status ?? "unknown",
    url: run.html_url ?? null,
    details: "",
    source: "workflow run",
    origin: `workflow ${run.workflow_id}`,
    appId: null,
    jobId: null,
    workflowRun: run,
  };
}

function fromStatus(status: CommitStatus): Check {
  return {
    name: status.context,
    state: status.state === "expected" ? "running" : stateOf({ status: "completed", conclusion: status.state }),
    result: status.state,
    url: status.target_url ?? null,
    details: status.description ?? "",
    source: "status",
    origin: "status",
    appId: null,
    jobId: null,
    workflowRun: null,
  };
}

/** A conclusion that GitHub adds tomorrow must not pass for a success. */
function stateOf({ status, conclusion }: CheckRun | Pick<WorkflowRun, "status" | "conclusion">): CheckState {
  if (status === "waiting") return "waiting";
  return status === "completed" && conclusion ? (CONCLUSIONS.get(conclusion) ?? "stuck") : "running";
}

function newestBy<Item extends { id: number; run_attempt?: number }>(
  items: Item[],
  key: (item: Item) => string,
): Item[] {
  const oldestFirst = items.toSorted((a, b) => a.id - b.id || (a.run_attempt ?? 0) - (b.run_attempt ?? 0));
  return [...new Map(oldestFirst.map((item) => [key(item), item])).values()];
}
