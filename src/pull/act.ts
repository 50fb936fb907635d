// The one place that carries out a decision. Whatever it does, the next thing to happen is a new look.

import { someOf } from "../base/text.ts";
import { MINUTE, SECOND } from "../base/time.ts";
import { sleep } from "../base/wait.ts";
import type { MergeMethod } from "../config/schema.ts";
import type { WaitingLine } from "../driver/driver.ts";
import { rerunFailedJobs } from "../github/checks.ts";
import { enqueuePull, mergePull } from "../github/merge.ts";
import type { Rules } from "../github/rules.ts";
import { Refusal } from "../github/transport.ts";
import { remember } from "../ledger/ledger.ts";
import type { Mailbox } from "../ledger/mailbox.ts";
import { followHead } from "./branches.ts";
import type { Delivery, Result } from "./delivery.ts";
import type { Feedback, FeedbackReader } from "./feedback/read.ts";
import { isApproved } from "./holds.ts";
import { type Pace, watchersHere } from "./pace.ts";
import { catchUp, updateFromBase } from "./publish.ts";
import { leaveQueue } from "./queue.ts";
import { type Action, type Attempts, noAttempts, type Situation, type Tried } from "./situation.ts";
import type { Snapshot } from "./snapshot.ts";
import { fingerprintOf } from "./snapshot.ts";
import { squashCommit } from "./squash.ts";
import type { Timers } from "./timers.ts";
import { type Turn, takeTurn } from "./turn.ts";

const LOOKS_TO_BELIEVE = 5;
const MOST_RACES = 30;

/** What a watch needs of its Run. */
export interface Watcher extends Delivery {
  tried: Tried;
  turn: Turn;
  mailbox: Mailbox;
  feedbackReader: FeedbackReader;
  /** Makes the Workspace, which merely watching has no need of. */
  prepareWorkspace(): Promise<void>;
  /** Tells `status` where the Run is. With `anew`, that is a new stage even if it has the same name. */
  show(stage: "CI watch" | "Self-merge", anew?: "anew"): Promise<void>;
  /** Throws if Pickup's label is off, or the Claim is lost. */
  ensureStillOurs(): Promise<void>;
  noteWaited(seconds: number): void;
  save(): Promise<unknown>;
}

/** What one watch keeps from look to look. */
export interface Watch {
  timers: Timers;
  attempts: Attempts;
  waiting: WaitingLine;
  pace: Pace;
  rules?: Rules;
  feedback?: Feedback;
  announced?: string;
}

/** Gives a result if that ends the watch. */
export async function act(
  action: Exclude<Action, { do: "look closer" }>,
  situation: Situation,
  watcher: Watcher,
  watch: Watch,
): Promise<Result | undefined> {
  const { driver, ledger, tried } = watcher;
  const { snapshot } = situation;
  watch.attempts.doubts = action.do === "doubt" ? watch.attempts.doubts + 1 : 0;

  switch (action.do) {
    case "end":
    case "doubt":
      if (action.do === "doubt" && watch.attempts.doubts < LOOKS_TO_BELIEVE) return pause(watcher);
      await remember(ledger, { last_seen: fingerprintOf(snapshot) });
      return { is: "ended", ending: action.ending };
    case "wait":
      await watcher.show(action.in);
      watch.waiting.set(`for ${action.for}`);
      watch.attempts.polls++;
      return poll(watcher, watch, situation);
    case "follow the head":
      driver.log.info(`${ledger.branch} has moved to ${action.commit.slice(0, 7)}`);
      await followHead(watcher, action.commit);
      return startOver(watcher, watch);
    case "follow the base":
      driver.log.info(`Someone retargeted the pull request from ${ledger.base} to ${action.branch}`);
      await remember(ledger, { base: action.branch, restarted_on: ledger.head });
      return startOver(watcher, watch);
    case "re-run":
      await watcher.show("CI watch");
      for (const run of action.runs) await rerun(watcher, run);
      return undefined;
    case "review":
      await watcher.prepareWorkspace();
      return { is: "unpublished" };
    case "revise":
      return { is: "feedback" };
    case "give up on bots":
      driver.log.info(`No review by ${someOf(action.bots)} has come within review.wait_minutes`);
      await remember(ledger, { missed_reviews: { commit: snapshot.pull.head.sha, bots: action.bots } });
      return undefined;
    case "repair": {
      // The Repair must start from the commit that failed, which someone else may have pushed.
      await watcher.prepareWorkspace();
      const conflict = await catchUp(watcher);
      const isThere = (await watcher.workspace.tip()) === action.need.commit;
      return conflict ?? (isThere ? { is: "broken", need: action.need } : { is: "unpublished" });
    }
    case "take a turn":
      driver.log.info(`The branch must be brought up to date with ${ledger.base}`);
      await takeTurn(watcher, watcher.turn);
      return undefined;
    case "update": {
      if (action.because === "conflict") driver.log.info(`The pull request conflicts with ${ledger.base}`);
      await watcher.prepareWorkspace();
      const detour = await updateFromBase(watcher);
      if (action.because !== "conflict") tried.updates++;
      return detour ?? startOver(watcher, watch);
    }
    case "merge":
      return notingRefusal(watcher, watch, () => merge(watcher, watch, snapshot, action.method));
    case "enqueue":
      return notingRefusal(watcher, watch, () => enqueue(watcher, watch, situation));
    case "dequeue":
      if (await leaveQueue(watcher)) driver.log.info(`Took the pull request out of the merge queue: ${action.because}`);
      return undefined;
  }
}

/** A lone watch wakes early for the end of the grace period. */
async function poll(
  { driver, options: { ci }, mailbox }: Watcher,
  { pace }: Watch,
  { elapsed }: Situation,
): Promise<undefined> {
  const graceLeft = ci.grace_seconds * SECOND - elapsed.sinceCue;
  const pollMs = Math.min(ci.poll_seconds * SECOND, graceLeft > 0 && watchersHere() <= 1 ? graceLeft : Infinity);
  await pace.sleep(pollMs, { signal: driver.signal, isWoken: () => mailbox.read().length > 0 });
}

/** Of a random length, so that Runs which met don't meet again. */
async function pause({ driver, options }: Watcher): Promise<undefined> {
  await sleep(Math.min(options.ci.poll_seconds * SECOND, MINUTE) * (0.5 + Math.random() / 2), driver.signal);
}

async function startOver(watcher: Watcher, watch: Watch): Promise<undefined> {
  watch.timers.restartWait();
  watch.attempts = noAttempts();
  watch.rules = undefined;
  watcher.repo.client.forget();
  await watcher.show("CI watch", "anew");
}

async function rerun(watcher: Watcher, { id, attempt }: { id: number; attempt: number }): Promise<void> {
  const { driver, repo, tried } = watcher;
  const entry: Tried["reruns"][number] = { id, attempt, request: "planned" };
  tried.reruns = [...tried.reruns.filter((other) => other.id !== id), entry];
  await watcher.save();
  try {
    await rerunFailedJobs(repo, id);
    entry.request = "accepted";
    driver.log.info(`Re-running the failed jobs of workflow run ${id}`);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    // Asked for just before a crash, it is under way though the old attempt still shows.
    entry.request = /already running/i.test(error.reason) ? "accepted" : "refused";
    if (entry.request === "refused") driver.log.warn(`workflow run ${id} can't be re-run: ${error.message}`);
  }
  await watcher.save();
}

/** The Run ends only on what the pull request then shows, never on the reply. */
async function notingRefusal(watcher: Watcher, { attempts }: Watch, request: () => Promise<void>): Promise<undefined> {
  try {
    await request();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const raced = error.httpStatus === 409 || /Base branch was modified/i.test(error.reason);
    if (raced) attempts.races += 1;
    if (raced && attempts.races <= MOST_RACES) return pause(watcher);
    attempts.answer = `GitHub refused the merge: ${error.reason}`;
  }
}

async function merge(watcher: Watcher, watch: Watch, { pull, detail }: Snapshot, method: MergeMethod): Promise<void> {
  const { driver, repo, repository, issueNumber } = watcher;
  const wording =
    method === "squash" ? squashCommit(pull, { repository, issueNumber, trailers: detail?.trailers ?? [] }) : {};
  driver.log.info(`Merging ${pull.head.sha.slice(0, 7)} by ${method}`);
  try {
    await mergePull(repo, pull, pull.head.sha, method, wording);
    watch.attempts.answer = "GitHub accepted the merge, but the pull request is still open";
  } catch (error) {
    // A token with few rights learns only this way which methods are allowed.
    if (!(error instanceof Refusal && /are not allowed/.test(error.reason))) throw error;
    watch.attempts.refusedMethods.push(method);
  }
}

async function enqueue({ repo, ledger }: Watcher, watch: Watch, situation: Situation): Promise<void> {
  const { pull, standing } = situation.snapshot;
  const entry = { commit: pull.head.sha, approved: isApproved(situation) };
  await remember(ledger, { enqueued: { ...entry, confirmed: false } });
  watch.attempts.polls = 0;
  if (!standing?.mergeQueueEntry) await enqueuePull(repo, pull, entry.commit);
  await remember(ledger, { enqueued: { ...entry, confirmed: true } });
  watch.timers.restartWait();
}
