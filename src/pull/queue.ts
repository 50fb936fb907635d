import { dequeuePull, readStanding } from "../github/merge.ts";
import { readPull } from "../github/pulls.ts";
import { Refusal } from "../github/transport.ts";
import { remember } from "../ledger/ledger.ts";
import type { Delivery } from "./delivery.ts";

/** Takes the pull request out of the merge queue, if thirdshift put it there. True if it was still in it. */
export async function leaveQueue({ repo, ledger }: Pick<Delivery, "repo" | "ledger">): Promise<boolean> {
  if (!ledger.enqueued || !ledger.pull) return false;
  const pull = await readPull(repo, ledger.pull.number);
  let left = pull.state === "open";
  try {
    if (left) await dequeuePull(repo, pull);
  } catch (error) {
    // GitHub refuses for one that isn't in the queue, and that is as good.
    if (!(error instanceof Refusal) || (await readStanding(repo, pull.number)).mergeQueueEntry) throw error;
    left = false;
  }
  await remember(ledger, { enqueued: null });
  return left;
}
