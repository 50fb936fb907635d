let lastId = 100;

export const ACTIONS = { id: 15368, slug: "github-actions" };
const UNFINISHED = ["queued", "in_progress", "waiting"];

/** A result is a conclusion such as `success`, or a status such as `in_progress`. */
function resultFields(result) {
  return UNFINISHED.includes(result)
    ? { status: result, conclusion: null }
    : { status: "completed", conclusion: result };
}

/** What CI has reported on one commit. */
export class Commit {
  checkRuns = [];
  statuses = [];
  workflowRuns = [];
  logs = new Map();

  constructor(public sha: string) {}

  /** An Actions run with its jobs. Unless given, its own result follows from theirs. */
  workflow({ jobs = {}, result = undefined, workflow = 1, event = "pull_request", log = "", path = undefined }) {
    const results = Object.values(jobs);
    const own =
      result ??
      [...UNFINISHED, "failure", "cancelled"].find((one) => results.includes(one)) ??
      (results.length > 0 && results.every((one) => one === "skipped") ? "skipped" : "success");
    const id = ++lastId;
    const run = {
      id,
      name: `workflow ${workflow}`,
      workflow_id: workflow,
      path: path ?? `.github/workflows/${workflow === 1 ? "ci" : workflow}.yml`,
      event,
      run_attempt: 1,
      check_suite_id: id + 500_000,
      head_sha: this.sha,
      ...resultFields(own),
    };
    this.workflowRuns.push(run);
    for (const [name, jobResult] of Object.entries(jobs)) {
      this.logs.set(this.check(name, jobResult, { app: ACTIONS, check_suite: { id: run.check_suite_id } }).id, log);
    }
    return run;
  }

  check(name, result, fields = {}) {
    const id = ++lastId;
    const check = {
      id,
      name,
      head_sha: this.sha,
      app: { id: 42, slug: "other-ci" },
      check_suite: { id: id + 500_000 },
      ...resultFields(result),
      ...fields,
    };
    this.checkRuns.push(check);
    return check;
  }

  status(context, state, description = "") {
    this.statuses = [...this.statuses.filter((one) => one.context !== context), { context, state, description }];
  }

  /** What GitHub itself makes of each check, by name: the last one of that name counts. */
  results() {
    return new Map([
      ...this.checkRuns.map(({ name, conclusion }) => [name, ["success", "neutral", "skipped"].includes(conclusion)]),
      ...this.statuses.map(({ context, state }) => [context, state === "success"]),
    ]);
  }

  /** Gives a run and all its jobs a result. */
  finish(run, result) {
    const jobs = this.checkRuns.filter((check) => check.check_suite.id === run.check_suite_id);
    for (const item of [run, ...jobs]) Object.assign(item, resultFields(result));
  }
}
