// Several issues at once. Each gets a Run in the background, in the order given.
import { labelOf } from "../../github/relations.ts";
import { driveInBackground } from "../background.ts";
import type { RunRequest } from "./request.ts";

export type Beginning = { request: RunRequest } & (
  | { is: "started"; id: string; said: string[] }
  | { is: "refused"; reason: string }
);

/** A parent is replaced by its sub-issues. A blocked issue is asked for again once its blockers may have their Runs. */
export async function* startSeveral(requests: RunRequest[]): AsyncGenerator<Beginning> {
  const seen = new Set<string>();
  const unseen = (some: RunRequest[]): RunRequest[] => {
    const fresh: RunRequest[] = [];
    for (const one of some) {
      const key = labelOf(one).toLowerCase();
      if (!seen.has(key)) fresh.push(one);
      seen.add(key);
    }
    return fresh;
  };

  let blocked: (Beginning & { is: "refused" })[] = [];
  for (let queue = unseen(requests), hasStarted = false; ;) {
    const request = queue.shift();
    if (!request && !(hasStarted && blocked.length > 0)) return yield* blocked;
    if (!request) {
      [queue, blocked, hasStarted] = [blocked.map((one) => one.request), [], false];
      continue;
    }
    const reply = await driveInBackground(request);
    if (reply.result === "driving") {
      hasStarted = true;
      yield { request, is: "started", id: reply.id, said: reply.said };
    } else if (reply.result === "locked") {
      yield { request, is: "refused", reason: "It is already being run." };
    } else if (reply.subIssues?.length) {
      queue.unshift(...unseen(reply.subIssues.map((issue) => ({ ...request, issue }))));
    } else if (reply.because === "blocker") {
      blocked.push({ request, is: "refused", reason: reply.reason });
    } else {
      yield { request, is: "refused", reason: reply.reason };
    }
  }
}
