// The stage `queued`: waiting for the Claim, for blockers and for a slot, in that order, and then planning afresh.

import { someOf } from "../base/text.ts";
import { MINUTE, SECOND } from "../base/time.ts";
import { sleep } from "../base/wait.ts";
import { digestOf, readIssue } from "../github/issues.ts";
import { labelOf } from "../github/relations.ts";
import { issueTextPath } from "../record/layout.ts";
import type { Run } from "../run/run.ts";
import { awaitsSetup } from "../run/stages/setup.ts";
import { stageOf } from "../run/transitions.ts";
import { ensureWanted } from "../run/wanted.ts";
import { checkCanPush } from "./start/access.ts";
import { beginLedger, stepToBeginWith } from "./start/begin.ts";
import { awaitedBlockers, Blocked, isRunHere, keepsOrder } from "./start/blocked.ts";
import { afterTaking } from "./start/claiming.ts";
import type { Blocker } from "./start/order.ts";
import { type Plan, preflight } from "./start/preflight.ts";
import { type RunRequest, requestLikeThatOf } from "./start/request.ts";
import { checkNoStrangersEdit } from "./start/vouched.ts";

/** In parts of a lease. */
const LOOK_AT_CLAIM_EVERY = 1 / 30;
const POLLS_PER_LOOK_ELSEWHERE = 3;
/** After one, another host's Pickup may take the blocker over. */
const LEASES_OF_PATIENCE = 2;
const POLLS_PER_LOOK_HERE = 12;
const LOCAL_POLL = 200;

export async function waitForTurn(run: Run): Promise<void> {
  const { connection, options, record, state } = run;
  if (state.lacks_claim) await takeOverClaim(run);
  const plan = await planOnceFree(run);
  await beginLedger(connection, plan, options);
  Object.assign(run, { ledger: plan.ledger, workspace: plan.workspace });
  Object.assign(record, { issue_branch: plan.ledger.branch, workspace: plan.workspace.path });
  Object.assign(state, { branch: plan.ledger.branch, issue: plan.issueText.facts });
  record.issue.title = plan.issue.title;
  run.recorder.attach(issueTextPath(run.address), plan.issueText.text);
  const step = await stepToBeginWith(plan, options);
  await run.goTo(step, awaitsSetup(step, run) ? "setup" : (stageOf(step) ?? "cleanup"));
}

async function planOnceFree(run: Run): Promise<Plan> {
  for (;;) {
    // Its place in the line is from when it began, but it stands there only once nothing else is in its way.
    await waitForBlockers(run);
    await run.slot.take(run.ledger.pull !== null);
    const plan = await run.driver.retryTransient(() => planAgain(run));
    if (plan.blockers.length === 0) return plan;
    run.slot[Symbol.dispose]();
  }
}

async function planAgain(run: Run): Promise<Plan> {
  const { connection, address, options, state, repo } = run;
  await ensureWanted(run);
  const plan = await preflight(connection, address.repoLogs, requestOf(run), options);
  if (digestOf(plan.issue) !== state.issue.digest) {
    await checkNoStrangersEdit(repo, plan.issue, state.issue.updated_at, options.review.bots, true);
  }
  return plan;
}

/** No clocks are compared: this host counts for how long it has seen the same commit, and starts over after an outage. */
async function takeOverClaim(run: Run): Promise<void> {
  const { driver, claim, connection, options, address } = run;
  using waiting = driver.waitingLine();
  const first = await driver.retryTransient(() => claim.find());
  const lease = Math.max(options.lease_minutes, first?.claim.lease_minutes ?? 0) * MINUTE;
  waiting.set("for another host's Claim to expire", Date.now() + lease);

  await driver.retryTransient(async () => {
    for (const since = performance.now(); ; await sleep(Math.min(lease * LOOK_AT_CLAIM_EVERY, MINUTE), driver.signal)) {
      const hasExpired = performance.now() - since >= lease;
      const found = await claim.find();
      const isOthers = found?.claim.state === "live" && !claim.isOwn(found);
      if (isOthers && found.id !== first?.id)
        run.stop({ outcome: "interrupted", cause: "the host that holds the issue's Claim is at work on it" });
      // While pushes fail, the holder can't renew. The Transient error starts the count again.
      if (isOthers && performance.now() - since >= lease / 2) await checkCanPush(connection);
      if (isOthers && !hasExpired) continue;

      await ensureWanted(run);
      const plan = await preflight(
        connection,
        address.repoLogs,
        { ...requestOf(run), expiredClaim: found?.id },
        options,
      );
      if (plan.awaitsClaim) continue;
      await afterTaking(await claim.take(plan.claim, plan.ledger), connection, run.issueNumber, options);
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
  const firstSeen = new Map<string, number>();
  const hasLapsed = ({ claim }: Blocker): boolean =>
    claim !== undefined &&
    performance.now() - firstSeen.getOrInsert(claim, performance.now()) >
      LEASES_OF_PATIENCE * options.lease_minutes * MINUTE;
  for (;;) {
    const blockers = await driver
      .retryTransient(async () =>
        awaitedBlockers(connection, await readIssue(repo, run.issueNumber), ledger.base, options),
      )
      .catch((error) =>
        error instanceof Blocked
          ? run.stop({ outcome: "interrupted", cause: error.message, needs_person: true })
          : Promise.reject(error),
      );
    if (blockers.length === 0) return;
    const [lapsed] = blockers.filter(hasLapsed);
    if (lapsed)
      run.stop({
        outcome: "interrupted",
        cause: `the host that was running its blocker ${labelOf(lapsed)} has gone`,
        needs_person: true,
      });
    waiting.set(`for ${someOf(blockers.map(labelOf))} to be merged`);
    const here = blockers.filter((one) => isRunHere(connection, one));
    const polls = here.length === blockers.length ? POLLS_PER_LOOK_HERE : POLLS_PER_LOOK_ELSEWHERE;
    const nextLook = performance.now() + polls * options.ci.poll_seconds * SECOND;
    do await sleep(LOCAL_POLL, driver.signal);
    while (performance.now() < nextLook && here.every((one) => isRunHere(connection, one)));
  }
}

function requestOf({ options, record }: Run): RunRequest {
  return { ...requestLikeThatOf(record), continue: options.continue, beganFor: options.began_for };
}
