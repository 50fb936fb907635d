import * as v from "valibot";
import type { Client, Repo } from "./client.ts";
import { Refusal, unlessRefused } from "./transport.ts";

const maybeText = v.nullish(v.string());

const CheckRun = v.object({
  id: v.number(),
  name: v.string(),
  status: v.string(),
  conclusion: maybeText,
  completed_at: maybeText,
  html_url: maybeText,
  check_suite: v.nullish(v.object({ id: v.number() })),
  app: v.nullish(v.object({ id: v.nullish(v.number()), slug: maybeText })),
  output: v.nullish(v.object({ title: maybeText, summary: maybeText, text: maybeText })),
});
export type CheckRun = v.InferOutput<typeof CheckRun>;

const CommitStatus = v.object({
  context: v.string(),
  state: v.string(),
  description: maybeText,
  target_url: maybeText,
});
export type CommitStatus = v.InferOutput<typeof CommitStatus>;

const WorkflowRun = v.object({
  id: v.number(),
  name: maybeText,
  workflow_id: v.number(),
  path: maybeText,
  event: v.string(),
  status: maybeText,
  conclusion: maybeText,
  run_attempt: v.nullish(v.number(), 1),
  run_started_at: maybeText,
  check_suite_id: v.nullish(v.number()),
  html_url: maybeText,
});
export type WorkflowRun = v.InferOutput<typeof WorkflowRun>;

/** Everything that CI has said about one commit. */
export interface Checks {
  checkRuns: CheckRun[];
  statuses: CommitStatus[];
  workflowRuns: WorkflowRun[];
  /** The sources that GitHub would not show. Unreadable is not the same as empty. */
  unreadable: string[];
  /** True if only Actions' check runs are here. No permission lets a fine-grained token read those of other apps. */
  lacksOtherApps?: boolean;
}

/** Each refusal costs quota, and would come again at every poll. */
const closedToCheckRuns = new WeakSet<Client>();

/** `testMerge` is the pull request's trial merge commit, which some CI systems report on instead of its head. */
export async function readChecks({ client, name }: Repo, commit: string, testMerge?: string | null): Promise<Checks> {
  const unreadable = new Set<string>();
  const list = <T>(path: string, item: v.GenericSchema<unknown, T>, key: string, absent: number[]): Promise<T[]> =>
    client.list(`/repos/${name}/${path}`, item, key).catch((error) => {
      if (!(error instanceof Refusal)) throw error;
      if (key === "check_runs" && /not accessible by/.test(error.reason)) closedToCheckRuns.add(client);
      else if (!absent.includes(error.httpStatus)) unreadable.add(key.replace("_", " "));
      return [];
    });
  const onCommits = async <T>(path: string, item: v.GenericSchema<unknown, T>, key: string): Promise<T[]> => {
    const onHead = list(`commits/${commit}/${path}`, item, key, []);
    const onMerge =
      testMerge && testMerge !== commit ? list(`commits/${testMerge}/${path}`, item, key, [404, 422]) : [];
    return (await Promise.all([onHead, onMerge])).flat();
  };

  const [checkRuns, statuses, workflowRuns] = await Promise.all([
    closedToCheckRuns.has(client) ? [] : onCommits("check-runs", CheckRun, "check_runs"),
    // The combined `state` says pending when there are no statuses, so only the list is used.
    onCommits("status", CommitStatus, "statuses"),
    // A server with Actions turned off has no such address.
    list(`actions/runs?head_sha=${commit}`, WorkflowRun, "workflow_runs", [404]),
  ]);
  if (!closedToCheckRuns.has(client)) return { checkRuns, statuses, workflowRuns, unreadable: [...unreadable].sort() };

  const jobsOf = async (run: WorkflowRun): Promise<CheckRun[]> => {
    const jobs = await list(`actions/runs/${run.id}/jobs`, CheckRun, "jobs", []);
    return jobs.map((job) => ({
      ...job,
      app: { slug: "github-actions" },
      check_suite: { id: run.check_suite_id ?? -1 },
    }));
  };
  const jobs = (await Promise.all(workflowRuns.map(jobsOf))).flat();
  return { checkRuns: jobs, statuses, workflowRuns, unreadable: [...unreadable].sort(), lacksOtherApps: true };
}

/** Superseded, ignored and allowed failures included: GitHub's own merge state makes no such exceptions. */
export function isAllPassed({ checkRuns, statuses, workflowRuns }: Checks): boolean {
  const results = [
    ...[...checkRuns, ...workflowRuns].map((one) => one.conclusion),
    ...statuses.map((one) => one.state),
  ];
  return results.every((result) => result === "success" || result === "neutral" || result === "skipped");
}

/** The files of the workflows that someone, or GitHub, has turned off. None if that can't be read. */
export async function disabledWorkflows({ client, name }: Repo): Promise<string[]> {
  const Workflow = v.object({ path: v.string(), state: v.string() });
  const workflows = await unlessRefused(client.list(`/repos/${name}/actions/workflows`, Workflow, "workflows"));
  return (workflows ?? []).filter(({ state }) => state !== "active").map(({ path }) => path);
}

export async function rerunFailedJobs({ client, name }: Repo, workflowRun: number): Promise<void> {
  await client.write("POST", `/repos/${name}/actions/runs/${workflowRun}/rerun-failed-jobs`);
}
