import { SECOND, sleep } from "../../base/time.ts";
import { readStanding, whyDequeued } from "../../github/merge.ts";
import type { Pull } from "../../github/pulls.ts";
import type { Run } from "../run.ts";
import type { Next } from "../state.ts";
import { isOverdue } from "./ci.ts";
import { held } from "./holds.ts";
import { reconcilePull } from "./pull.ts";

/**
 * The pull request can be polled for free. Its place in the queue is only in GraphQL, where every query costs quota.
 */
const POLLS_PER_QUERY = 12;
/** An entry leaves the queue a moment before its pull request shows as merged. */
const POLLS_AFTER_LEAVING = 3;

/** Waits until the merge queue has merged the pull request, or dropped it. */
export async function awaitQueue(run: Run, pull: Pull): Promise<Next> {
  using waiting = run.driver.waitingLine();
  waiting.set("for the merge queue");
  for (let polls = 0, absences = 0; absences < POLLS_AFTER_LEAVING; polls++) {
    await sleep(run.options.ci.poll_seconds * SECOND, run.driver.signal);
    const sighting = await reconcilePull(run);
    if (sighting.is === "changed") return sighting.next;
    if (absences === 0 && polls % POLLS_PER_QUERY !== 0) continue;
    absences = (await readStanding(run.repo, pull)).mergeQueueEntry ? 0 : absences + 1;
    if (absences === 0 && isOverdue(run)) {
      return held("it is still in the merge queue after ci.timeout_minutes, and GitHub may yet merge it");
    }
  }
  return held(`the merge queue dropped the pull request (${(await whyDequeued(run.repo, pull)) ?? "no reason given"})`);
}
