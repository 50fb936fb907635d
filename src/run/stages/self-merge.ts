import { MINUTE, SECOND, sleep } from "../../base/time.ts";
import { lockPath } from "../../config/paths.ts";
import { allowedMethods, enqueuePull, mergePull, readStanding } from "../../github/merge.ts";
import type { Pull } from "../../github/pulls.ts";
import { readRules } from "../../github/rules.ts";
import { Refusal } from "../../github/transport.ts";
import { waitForLock } from "../../proc/lock.ts";
import { Grace, isOverdue, readVerdict } from "../delivery/ci.ts";
import { held, type MergeFacts, reasonsToHold } from "../delivery/holds.ts";
import { awaitQueue } from "../delivery/merge-queue.ts";
import { updateFromBase } from "../delivery/publish.ts";
import { mergeabilityIsKnown, reconcilePull } from "../delivery/pull.ts";
import { awaitsReview } from "../delivery/security.ts";
import type { Run } from "../run.ts";
import type { Next } from "../state.ts";

/** What GitHub reports lags what has happened, so an obstacle is believed only once it has been seen this often. */
const LOOKS_TO_BELIEVE = 5;
const MOST_RACES = 30;
const MOST_UPDATES = 30;

type Step =
  | { is: "settled"; next: Next }
  | { is: "waiting"; for: string }
  /** Holds the merge, unless a later look finds otherwise. */
  | { is: "obstructed"; by: string }
  | { is: "look again" };

/** What this entry of the stage has learnt from asking GitHub to merge. */
interface Asked {
  /** Once set, asking again is pointless. It is why the merge is held if the pull request stays open. */
  answer?: string;
  races: number;
}

/** Merges exactly the watched commit. It ends only on what the pull request then shows, never on the reply. */
export async function selfMerge(run: Run): Promise<Next> {
  const pollMs = Math.min(run.options.ci.poll_seconds * SECOND, MINUTE);
  const asked: Asked = { races: 0 };
  using waiting = run.driver.waitingLine();

  for (let looks = 0; ; ) {
    const step = await nextStep(run, asked);
    if (step.is === "settled") return step.next;
    if (step.is === "look again") continue;
    if (step.is === "waiting") waiting.set(`for ${step.for}`);
    if ((step.is === "obstructed" || isOverdue(run)) && ++looks >= LOOKS_TO_BELIEVE) {
      return held(step.is === "obstructed" ? step.by : `gave up waiting for ${step.for} (ci.timeout_minutes)`);
    }
    await sleep(pollMs * (0.5 + Math.random() / 2), run.driver.signal);
  }
}

async function nextStep(run: Run, asked: Asked): Promise<Step> {
  const settled = (next: Next): Step => ({ is: "settled", next });
  const sighting = await reconcilePull(run);
  if (sighting.is === "changed") return settled(sighting.next);
  if (sighting.is === "lagging") return { is: "waiting", for: "GitHub to show the pushed commit" };
  const { pull } = sighting;

  const standing = await readStanding(run.repo, pull);
  if (standing.mergeQueueEntry || run.state.enqueued === pull.head.sha) return settled(await awaitQueue(run, pull));

  // While the host was down, CI may have been run again, or a person may have asked for more care.
  const rules = await readRules(run.repo, run.record.base_branch);
  const verdict = await readVerdict(run, pull, rules, new Grace(0));
  const stillGood = verdict.is === "green" || verdict.is === "no checks";
  if (!stillGood || !run.options.merge || (await awaitsReview(run))) return settled("CI watch");

  const facts = { pull, standing, rules, baseTip: await run.fetchBase(), tested: verdict.is === "green" };
  const holds = await reasonsToHold(run, facts);
  if (holds.length > 0) return settled(held(holds.join("; ")));

  const hasQueue = rules.mergeQueue || standing.isMergeQueueEnabled === true;
  if (!hasQueue && (await mustUpdate(run, facts, asked))) {
    if (run.record.stages.filter(({ name }) => name === "Self-merge").length > MOST_UPDATES) {
      return settled(held(`${run.record.base_branch} moved during each of ${MOST_UPDATES} runs of CI`));
    }
    return run.mergeTurn ? settled(await updateFromBase(run)) : takeTurn(run);
  }
  if (!mergeabilityIsKnown(pull)) return { is: "waiting", for: "GitHub to tell whether the branch can be merged" };
  if (asked.answer) return { is: "obstructed", by: asked.answer };
  try {
    return await (hasQueue ? enqueue(run, pull) : mergeDirectly(run, facts, asked));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const raced = error.httpStatus === 409 || /Base branch was modified/i.test(error.reason);
    if (raced && asked.races++ < MOST_RACES) return { is: "waiting", for: "the branches to hold still" };
    asked.answer = `GitHub refused the merge: ${error.reason}`;
    return { is: "look again" };
  }
}

/** Classic protection's demand can't be read. It shows as `behind`, or as a refusal that expects a check anew. */
async function mustUpdate({ cache }: Run, { pull, rules, baseTip }: MergeFacts, asked: Asked): Promise<boolean> {
  const refusedAsBehind = /out.of.date|up.to.date|expected/i.test(asked.answer ?? "");
  const demanded = rules.upToDate || pull.mergeable_state === "behind" || refusedAsBehind;
  return demanded && !(await cache.contains(pull.head.sha, baseTip));
}

/** Each merge outdates every other branch. Taking turns, twenty Runs need 19 more runs of CI rather than 190. */
async function takeTurn(run: Run): Promise<Step> {
  const { driver, record } = run;
  using waiting = driver.waitingLine();
  run.log.info(`The branch must be up to date with ${record.base_branch}`);
  const path = lockPath(`${record.repository}/merge-${encodeURIComponent(record.base_branch)}`);
  run.mergeTurn = await waitForLock([path], driver.signal, () => waiting.set("for its turn to merge"));
  return { is: "look again" };
}

async function enqueue(run: Run, pull: Pull): Promise<Step> {
  await enqueuePull(run.repo, pull, pull.head.sha);
  run.state.enqueued = pull.head.sha;
  await run.save();
  return { is: "look again" };
}

async function mergeDirectly(run: Run, { pull, rules }: MergeFacts, asked: Asked): Promise<Step> {
  // GitHub wouldn't refuse a token that may bypass the rules.
  if (pull.mergeable_state === "blocked" || pull.mergeable_state === "behind") {
    return { is: "obstructed", by: `a rule of the Base branch blocks the merge (${pull.mergeable_state})` };
  }
  const wanted = run.options.merge_method;
  for (const method of allowedMethods(run.repository, rules).filter((one) => one === (wanted ?? one))) {
    try {
      run.log.info(`Merging ${pull.head.sha.slice(0, 7)} by ${method}`);
      await mergePull(run.repo, pull, pull.head.sha, method);
      asked.answer = "GitHub accepted the merge, but the pull request is still open";
      return { is: "look again" };
    } catch (error) {
      // A token with few rights learns only this way which methods are allowed.
      if (!(error instanceof Refusal && /are not allowed/.test(error.reason))) throw error;
    }
  }
  const refused = wanted ? `merge.method "${wanted}"` : "any merge method";
  return { is: "settled", next: held(`the repository doesn't allow ${refused}`) };
}
