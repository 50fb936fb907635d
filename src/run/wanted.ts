// People can close the issue or take its label off, or merge or close the pull request, whatever the Run is doing or waiting for.

import { SECOND } from "../base/time.ts";
import { sleep } from "../base/wait.ts";
import { readIssueAgain } from "../github/issues.ts";
import { hasLabel } from "../github/labels.ts";
import type { Ending } from "../ledger/schema.ts";
import { readEnding } from "../pull/fate.ts";
import { watchersHere } from "../pull/pace.ts";
import type { Run } from "./run.ts";

const POLLS_BETWEEN_QUESTIONS = 6;
const FEW_WATCHERS = 5;
const LONGEST_INTERVAL = 30 * SECOND;

/** Throws if GitHub says that the Run is over, which spares a Session or a push. */
export async function ensureWanted(run: Run): Promise<void> {
  await run.claim.confirm();
  const ending = (await readEnding(run)) ?? (await endingByLabel(run));
  if (ending) run.end(ending);
  run.driver.signal.throwIfAborted();
}

export async function endingByLabel({
  repo,
  options: { label },
}: Pick<Run, "repo" | "options">): Promise<Ending | undefined> {
  const labelled = label && (await readIssueAgain(repo, label.issue));
  if (!labelled || typeof labelled !== "object" || hasLabel(labelled, label.name)) return undefined;
  return { outcome: "interrupted", cause: `someone took the label ${label.name} off`, is_unlabelled: true };
}

/** Asks in the background until disposed of. While nothing changes, that costs no quota. */
export function keepAsking(run: Run): Disposable {
  const done = new AbortController();
  const interval = Math.min(POLLS_BETWEEN_QUESTIONS * run.options.ci.poll_seconds * SECOND, LONGEST_INTERVAL);
  const ask = async (): Promise<void> => {
    for (let pause = interval; ;) {
      // A watch sees most of this itself, and many of them must not crowd GitHub.
      await sleep(
        run.state.step.at === "watch" ? pause * Math.max(1, watchersHere() / FEW_WATCHERS) : pause,
        done.signal,
      );
      // Trouble that matters shows in the Run's own next call.
      pause = await ensureWanted(run).then(
        () => interval,
        (error) => Math.max(interval, error?.retryInMs ?? 0),
      );
    }
  };
  ask().catch(() => {});
  return { [Symbol.dispose]: () => done.abort() };
}
