// Which Actions workflows should have run on a head. Green checks say nothing of one that never started.
import { type Change, pathsOf } from "../git/changes.ts";
import { disabledWorkflows, readChecks, type WorkflowRun } from "../github/checks.ts";
import { isHousekeeping, starts } from "../github/triggers.ts";
import { receivedOf } from "../ledger/ledger.ts";
import type { Delivery } from "./delivery.ts";
import type { Comparison, DueWorkflow } from "./snapshot.ts";

const MOST_EARLIER_HEADS = 10;

type Reading = Pick<Delivery, "repo" | "cache" | "ledger">;

export async function readWorkflows(
  { cache, ledger }: Reading,
  { head, baseTip, changes }: { head: string; baseTip: string; changes: Change[] },
): Promise<Pick<Comparison, "due" | "housekeeping">> {
  const [onHead, onBase] = await Promise.all([cache.workflowsIn(head), cache.workflowsIn(baseTip)]);
  const pushed = { branch: ledger.branch, base: ledger.base, paths: pathsOf(changes) };
  const files = new Map([...onHead, ...onBase]);
  const housekeeping = [...files].filter(([, text]) => isHousekeeping(text)).map(([path]) => path);

  const due = [...files.keys()].flatMap((path): DueWorkflow[] => {
    if (housekeeping.includes(path)) return [];
    const [ours, theirs] = [onHead.get(path), onBase.get(path)];
    // Each event reads the file from another commit: the test merge, the Base branch, or the head.
    const merged = pushed.paths.includes(path) ? ours : theirs;
    const forPull =
      (merged !== undefined && starts(merged, "pull_request", pushed)) ||
      (theirs !== undefined && starts(theirs, "pull_request_target", pushed));
    if (forPull) return [{ path, onPushOnly: null, isNewOnBase: merged !== ours }];
    return ours !== undefined && starts(ours, "push", pushed) ? [{ path, onPushOnly: ours, isNewOnBase: false }] : [];
  });
  return { due, housekeeping };
}

export async function workflowsNotRun(
  reading: Reading,
  due: DueWorkflow[],
  runs: WorkflowRun[],
): Promise<DueWorkflow[]> {
  const absent: DueWorkflow[] = [];
  for (const workflow of due) {
    if (runs.some((run) => isRunOf(run, workflow.path))) continue;
    if (!(await passedOnEarlierHead(reading, workflow))) absent.push(workflow);
  }
  const disabled = absent.length > 0 ? await disabledWorkflows(reading.repo) : [];
  return absent.filter(({ path }) => !disabled.includes(path));
}

/** A pass still stands if no push since has touched the workflow's paths. */
async function passedOnEarlierHead({ repo, cache, ledger }: Reading, workflow: DueWorkflow): Promise<boolean> {
  const { head, branch, base } = ledger;
  if (workflow.onPushOnly === null || head === null) return false;
  for (const earlier of receivedOf(ledger, branch).slice(-MOST_EARLIER_HEADS).reverse()) {
    if (earlier === head || !(await cache.contains(head, earlier))) continue;
    const paths = pathsOf(await cache.history.changesBetween(earlier, head));
    if (starts(workflow.onPushOnly, "push", { branch, base, paths })) return false;
    const { workflowRuns } = await readChecks(repo, earlier);
    if (workflowRuns.some((run) => isRunOf(run, workflow.path) && run.conclusion === "success")) return true;
  }
  return false;
}

/** A run's path may end in `@` and a ref. An older server gives none. */
export function isRunOf({ path, event }: WorkflowRun, file: string): boolean {
  return event !== "dynamic" && (!path || path === file || path.startsWith(`${file}@`));
}
