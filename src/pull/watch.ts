import { MINUTE, SECOND } from "../base/time.ts";
import { needingRoom } from "../driver/disk.ts";
import { allowedMethods } from "../github/merge.ts";
import type { Verdict } from "../github/verdict.ts";
import { remember } from "../ledger/ledger.ts";
import type { Ledger } from "../ledger/schema.ts";
import { act, type Watch, type Watcher } from "./act.ts";
import { decide } from "./decide.ts";
import { namesOf } from "./decide-wait.ts";
import type { Result } from "./delivery.ts";
import { type Look, look } from "./look.ts";
import { Pace } from "./pace.ts";
import { redAfter } from "./red-checks.ts";
import { noAttempts, type Situation, verdictOn } from "./situation.ts";
import { Timers } from "./timers.ts";

/** Every closer look reads it too, so this only delays a Revision while CI runs. */
const POLLS_PER_FEEDBACK = 6;

/** Looks, decides and acts until the pull request needs an agent, or the Run is over. */
export async function watchPull(watcher: Watcher, pull: number, waitedSeconds: number): Promise<Result> {
  const { driver, repo } = watcher;
  repo.client.forget();
  using held = new DisposableStack();
  const watch: Watch = {
    timers: new Timers(waitedSeconds * SECOND),
    attempts: noAttempts(),
    waiting: held.use(driver.waitingLine()),
    pace: held.use(new Pace(repo.client)),
  };
  for (;;) {
    // Here and not around the loop, so that an outage costs neither the turn nor the grace period.
    const result = await driver.retryTransient(() => needingRoom(() => takeRound(watcher, watch, pull)));
    if (result) return result;
  }
}

/** From a glance to one action, with no wait in between. */
async function takeRound(watcher: Watcher, watch: Watch, pull: number): Promise<Result | undefined> {
  const { ledger } = watcher;
  const isFeedbackDue = ledger.enqueued || watch.attempts.polls % POLLS_PER_FEEDBACK === 0;
  const feedback = isFeedbackDue ? undefined : watch.feedback;
  for (let request: Look = { pull, depth: "glance", rules: watch.rules, feedback }; ;) {
    const situation = await assess(watcher, watch, request);
    const { snapshot, elapsed } = situation;
    const verdict = verdictOn(situation);
    // They are read again at a glance only where they may be what the Run is waiting on.
    watch.rules = verdict.missing.length === 0 && snapshot.rules.complete ? snapshot.rules : undefined;
    watch.feedback = snapshot.feedback;
    await remember(ledger, whatToRemember(situation, verdict));
    watcher.noteWaited(Math.floor(elapsed.waited / MINUTE) * (MINUTE / SECOND));

    const action = decide(situation);
    announce(watcher, watch, situation, verdict);
    if (action.do !== "look closer") return act(action, situation, watcher, watch);
    if (action.depth === "final") {
      await watcher.show("Self-merge");
      await watcher.ensureStillOurs();
    }
    request = { pull, depth: action.depth, comparison: snapshot.detail };
  }
}

function whatToRemember({ snapshot: { pull, opinions }, ledger }: Situation, verdict: Verdict): Partial<Ledger> {
  const approvals = opinions?.filter(({ is }) => is === "approval").map(({ id }) => id);
  return {
    // A pull request that lags may show an older head, whose passes come before the failure.
    ...(pull.head.sha === ledger.head && { red: redAfter(ledger.red, verdict) }),
    ...(approvals && pull.base.ref === ledger.first_base && { first_approvals: approvals }),
    ...(approvals && !ledger.approvals_before_takeover && { approvals_before_takeover: approvals }),
  };
}

/** Once for each head and verdict, when a second read has borne it out. */
function announce({ driver }: Watcher, watch: Watch, { snapshot }: Situation, { is, failing }: Verdict): void {
  const news = {
    green: "CI is green",
    "no checks": "No checks appeared, or all were skipped",
    red: `CI is red: ${namesOf(failing)}`,
    pending: undefined,
  }[is];
  if (!news || !snapshot.detail || watch.announced === `${snapshot.pull.head.sha} ${news}`) return;
  watch.announced = `${snapshot.pull.head.sha} ${news}`;
  driver.log.info(news);
}

async function assess(watcher: Watcher, { timers, attempts }: Watch, request: Look): Promise<Situation> {
  const { ledger, options, repository, tried } = watcher;
  const began = performance.now();
  const snapshot = await look(watcher, request);
  const elapsed = timers.see(snapshot, began);
  const [methods, hasMessages] = [allowedMethods(repository), watcher.mailbox.read().length > 0];
  const hasTurn = watcher.turn.lock !== undefined;
  return { snapshot, ledger, options, methods, tried, elapsed, attempts, hasTurn, hasMessages };
}
