// The stage `queued`: waiting for the Claim, for blockers and for a slot, in that order, and then planning afresh.

import { someOf } from "../base/text.ts";
import { MINUTE, SECOND, sleep } from "../base/time.ts";
import { digestOf, readIssue } from "../github/issues.ts";
import { labelOf } from "../github/relations.ts";
import { issueTextPath } from "../record/layout.ts";
import type { Run } from "../run/run.ts";
import { awaitsSetup } from "../run/stages/setup.ts";
import { stageOf } from "../run/transitions.ts";
import { ensureWanted } from "../run/wanted.ts";
import { beginLedger, stepToBeginWith } from "./start/begin.ts";
import { awaitedBlockers, Blocked, isRunHere, keepsOrder } from "./start/blocked.ts";
import { afterTaking } from "./start/claiming.ts";
import { type Plan, preflight } from "./start/preflight.ts";
import { type RunRequest, requestLike } from "./start/request.ts";
import { checkNoStrangersEdit } from "./start/vouched.ts";

/** In parts of a lease. */
const LOOK_AT_CLAIM_EVERY = 1 / 30;
const POLLS_PER_LOOK_ELSEWHERE = 3;
const LOCAL_POLL = 200;

export async function waitForTurn(run: Run): Promise<void> {
  const { driver, connection, options, record, state } = run;
  if (state.lacks_claim) await takeOverClaim(run);
  // Its place in the line is from when it began, but it stands there only once nothing else is in its way.
  await waitForBlockers(run);
  await run.slot.take(run.ledger.pull !== null);

  const plan = await driver.outlast(() => planAgain(run));
  await beginLedger(connection, plan, options);
  Object.assign(run, { ledger: plan.ledger, workspace: plan.workspace });
  Object.assign(record, { issue_branch: plan.ledger.branch, workspace: plan.workspace.path });
  Object.assign(state, { branch: plan.ledger.branch, issue: plan.issueText.facts });
  record.issue.title = plan.issue.title;
  run.recorder.attach(issueTextPath(run.address), plan.issueText.text);
  const step = await stepToBeginWith(plan, options);
  await run.goTo(step, awaitsSetup(step, run) ? "setup" : (stageOf(step) ?? "cleanup"));
}

async function planAgain(run: Run): Promise<Plan> {
  const { connection, address, options, state, repo } = run;
  await ensureWanted(run);
  const plan = await preflight(connection, address.shelf, requestOf(run), options);
  if (digestOf(plan.issue) !== state.issue.digest) {
    await checkNoStrangersEdit(repo, plan.issue, state.issue.updated_at, options.review.bots, true);
  }
  return plan;
}

/** No clocks are compared: this host counts for how long it has seen the same commit, and starts over after an outage. */
async function takeOverClaim(run: Run): Promise<void> {
  const { driver, claim, connection, options, address } = run;
  using waiting = driver.waitingLine();
  const first = await driver.outlast(() => claim.find());
  const lease = Math.max(options.lease_minutes, first?.claim.lease_minutes ?? 0) * MINUTE;
  waiting.set("for another host's Claim to expire", Date.now() + lease);

  await driver.outlast(async () => {
    for (const since = performance.now(); ; await sleep(Math.min(lease * LOOK_AT_CLAIM_EVERY, MINUTE), driver.signal)) {
      const hasExpired = performance.now() - since >= lease;
      const found = await claim.find();
      const isOthers = found?.claim.state === "live" && !claim.isOwn(found);
      if (isOthers && found.id !== first?.id)
        run.stop({ outcome: "interrupted", cause: "the host that holds the issue's Claim is at work on it" });
      if (isOthers && !hasExpired) continue;

      await ensureWanted(run);
      const plan = await preflight(connection, address.shelf, { ...requestOf(run), expiredClaim: found?.id }, options);
      if (plan.awaitsClaim) continue;
      afterTaking(await claim.take(plan.claim, plan.ledger), connection, run.issueNumber, options);
      await beginLedger(connection, plan, options);
      run.ledger = plan.ledger;
      run.state.lacks_claim = false;
      return run.save();
    }
  });
}

async function waitForBlockers(run: Run): Promise<void> {
  const { driver, connection, options, ledger, repo } = run;
  if (!keepsOrder(options, ledger)) return;
  using waiting = driver.waitingLine();
  for (;;) {
    const blockers = await driver
      .outlast(async () => awaitedBlockers(connection, await readIssue(repo, run.issueNumber), ledger.base, options))
      .catch((error) =>
        error instanceof Blocked ? run.stop({ outcome: "interrupted", cause: error.message }) : Promise.reject(error),
      );
    if (blockers.length === 0) return;
    waiting.set(`for ${someOf(blockers.map(labelOf))} to be merged`);
    const here = blockers.filter((one) => isRunHere(connection, one));
    if (here.length === 0) await sleep(POLLS_PER_LOOK_ELSEWHERE * options.ci.poll_seconds * SECOND, driver.signal);
    while (here.length > 0 && here.every((one) => isRunHere(connection, one))) await sleep(LOCAL_POLL, driver.signal);
  }
}

function requestOf({ options, record }: Run): RunRequest {
  const request = requestLike(options, record.repository, record.issue.number);
  return { ...request, continue: options.continue, beganFor: options.began_for, label: options.label };
}
