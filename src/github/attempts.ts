import type { CheckRun, Checks, CommitStatus, WorkflowRun } from "./checks.ts";

/** `waiting` is for an environment's approval. `stuck` is a result that no change to the code can mend. */
export type CheckState = "passed" | "running" | "waiting" | "failed" | "cancelled" | "stuck";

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

/** Drops every attempt that a later one has superseded. The order of GitHub's lists plays no part. */
export function latestAttempts(
  { checkRuns, statuses, workflowRuns }: Checks,
  isIgnored: (name: string) => boolean = () => false,
): Check[] {
  // Names can't match attempts up: cancelled matrix jobs keep unexpanded ones, and two workflows may share one.
  const runs = newestBy(
    workflowRuns,
    // A run that skipped everything, as one for a new label does, replaces no result.
    (run) => `${run.workflow_id} ${run.event} ${run.conclusion === "skipped"}`,
  );
  const runOfSuite = new Map(runs.map((run) => [run.check_suite_id, run]));
  const workflowSuites = new Set(workflowRuns.flatMap((run) => run.check_suite_id ?? []));
  const suiteOf = (check: CheckRun): number => check.check_suite?.id ?? Number.NaN;
  const isActions = (check: CheckRun): boolean =>
    check.app?.slug === "github-actions" || workflowSuites.has(suiteOf(check));

  const current = checkRuns.filter((check) => {
    const run = runOfSuite.get(suiteOf(check));
    return run ? !isLeftOver(check, run) : !workflowSuites.has(suiteOf(check));
  });
  const jobs = newestBy(
    current,
    (check) => `${check.app?.id} ${isActions(check) ? suiteOf(check) : ""} ${check.name}`,
  ).map((check) => fromCheckRun(check, runOfSuite.get(suiteOf(check)), isActions(check)));

  const jobsOfRun = Map.groupBy(jobs, (job) => job.workflowRun);
  const ofWorkflows = runs.flatMap((run) => checksOfRun(run, jobsOfRun.get(run) ?? [], isIgnored));
  return [...ofWorkflows, ...(jobsOfRun.get(null) ?? []), ...statuses.map(fromStatus)];
}

/** A workflow that GitHub starts by itself, such as Copilot's review. It tests nothing, and can't be re-run. */
export function isReviewBot({ workflowRun }: Check): boolean {
  return workflowRun?.event === "dynamic";
}

function checksOfRun(run: WorkflowRun, jobs: Check[], isIgnored: (name: string) => boolean): Check[] {
  const unfinished = jobs.filter(({ state }) => state === "running" || state === "waiting");
  const mayNeverEnd =
    unfinished.length > 0 && unfinished.every((job) => job.state === "waiting" || isIgnored(job.name));
  if (run.status !== "completed" && mayNeverEnd) return jobs;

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
function isLeftOver(check: CheckRun, run: WorkflowRun): boolean {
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
