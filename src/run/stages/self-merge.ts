import { SECOND, sleep } from "../../base/time.ts";
import { lockPath } from "../../config/paths.ts";
import { allowedMethods, enqueuePull, mergePull, readStanding, whyDequeued } from "../../github/merge.ts";
import type { Pull } from "../../github/pulls.ts";
import { type Rules, readRules } from "../../github/rules.ts";
import { Refusal } from "../../github/transport.ts";
import { waitForLock } from "../../proc/lock.ts";
import { Grace, isOverdue, readVerdict } from "../ci.ts";
import { type MergeFacts, reasonsToHold } from "../holds.ts";
import { fetchBase } from "../prepare.ts";
import { updateFromBase } from "../publish.ts";
import { followPull, mergeabilityIsKnown } from "../pull.ts";
import type { Run } from "../run.ts";
import type { Ending, Next } from "../state.ts";

/** What GitHub reports lags what has happened, so a refusal is believed only after this many more looks. */
const SECOND_LOOKS = 4;
const MOST_BASE_RACES = 30;

/** A step either settles the stage, or says what to wait for, or what will hold the merge unless it clears. */
type Step = { next: Next } | { awaits: string } | { obstacle: string };

/** What this entry of the stage has learnt from asking. */
interface Tries {
  /** Set once asking again would be pointless. */
  answer: string | undefined;
  baseRaces: number;
}

/** Merges exactly the watched commit. It ends only on what the pull request then shows, never on the reply. */
export async function selfMerge(run: Run): Promise<Next> {
  const pollMs = run.options.ci.poll_seconds * SECOND;
  const tries: Tries = { answer: undefined, baseRaces: 0 };
  using waiting = run.driver.waitingLine();

  for (let looks = 0; ; ) {
    const step = await mergeStep(run, tries);
    if ("next" in step) return step.next;
    if ("awaits" in step) waiting.set(`for ${step.awaits}`);
    if ("obstacle" in step || isOverdue(run)) looks++;
    if (looks > SECOND_LOOKS) {
      return held("obstacle" in step ? step.obstacle : `gave up waiting for ${step.awaits} (ci.timeout_minutes)`);
    }
    // The first look after asking usually finds it merged.
    if (looks > 1 || "awaits" in step) await sleep(pollMs * (0.5 + Math.random() / 2), run.driver.signal);
  }
}

async function mergeStep(run: Run, tries: Tries): Promise<Step> {
  const { repo, state } = run;
  const sighting = await followPull(run);
  if (sighting.is === "changed") return sighting;
  if (sighting.is === "lagging") return { awaits: "GitHub to show the pushed commit" };
  const { pull } = sighting;

  const standing = await readStanding(repo, pull);
  if (standing.mergeQueueEntry) return { awaits: "the merge queue" };
  if (state.enqueued === pull.head.sha) {
    return {
      obstacle: `the merge queue dropped the pull request (${(await whyDequeued(repo, pull)) ?? "no reason given"})`,
    };
  }
  if (state.unreviewed) return { next: "Security review" };

  // CI may have been run again since it was watched, for example while the host was down.
  const rules = await readRules(repo, run.record.base_branch);
  const verdict = await readVerdict(run, pull, rules, new Grace(0));
  if (verdict.is === "red" || verdict.is === "pending") return { next: "CI watch" };

  const facts = { pull, standing, rules, baseTip: await fetchBase(run), tested: verdict.is === "green" };
  const holds = await reasonsToHold(run, facts);
  if (holds.length > 0) return { next: held(holds.join("; ")) };

  const queued = rules.mergeQueue || standing.isMergeQueueEnabled === true;
  if (!queued && (await mustUpdate(run, facts, tries))) return { next: await updateInTurn(run) };
  if (!mergeabilityIsKnown(pull)) return { awaits: "GitHub to tell whether the branch can be merged" };
  if (tries.answer) return { obstacle: tries.answer };
  // A queue applies the rules itself. A direct merge wouldn't, with a token that may bypass them.
  if (!queued && pull.mergeable_state === "blocked") return { obstacle: "a rule of the Base branch blocks the merge" };
  if (!queued && pull.mergeable_state === "behind") return { obstacle: "GitHub says that the branch is out of date" };
  return ask(run, pull, queued ? undefined : rules, tries);
}

async function mustUpdate(
  { cache }: Run,
  { pull, rules, baseTip }: MergeFacts,
  { answer = "" }: Tries,
): Promise<boolean> {
  const demanded =
    rules.upToDate || pull.mergeable_state === "behind" || /out.of.date|up.to.date|expected/i.test(answer);
  return demanded && !(await cache.contains(pull.head.sha, baseTip));
}

/** Each merge outdates every other branch. Taking turns, twenty Runs need twenty more runs of CI rather than 190. */
async function updateInTurn(run: Run): Promise<Next> {
  const { driver, record } = run;
  using waiting = driver.waitingLine();
  const path = lockPath(`${record.repository}/merge-${encodeURIComponent(record.base_branch)}`);
  run.mergeTurn ??= await waitForLock([path], driver.signal, () => waiting.set("for its turn to merge"));
  run.log.info(`The branch must be up to date with ${record.base_branch}`);
  return updateFromBase(run);
}

/** Asks for the merge: directly under `rules`, or else through the queue. */
async function ask(run: Run, pull: Pull, rules: Rules | undefined, tries: Tries): Promise<Step> {
  try {
    if (rules) return await mergeDirectly(run, pull, rules, tries);
    await enqueuePull(run.repo, pull, pull.head.sha);
    run.state.enqueued = pull.head.sha;
    await run.save();
    return { awaits: "the merge queue" };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const raced = /Base branch was modified/i.test(error.reason) || error.httpStatus === 409;
    if (raced && tries.baseRaces++ < MOST_BASE_RACES) return { awaits: "the branches to hold still" };
    tries.answer = `GitHub refused the merge: ${error.reason}`;
    return { obstacle: tries.answer };
  }
}

async function mergeDirectly(run: Run, pull: Pull, rules: Rules, tries: Tries): Promise<Step> {
  const wanted = run.options.merge_method;
  const methods = allowedMethods(run.repository, rules).filter((method) => method === (wanted ?? method));
  for (const method of methods) {
    try {
      run.log.info(`Merging ${pull.head.sha.slice(0, 7)} by ${method}`);
      await mergePull(run.repo, pull, pull.head.sha, method);
      tries.answer = "GitHub accepted the merge, but the pull request is still open";
      return { obstacle: tries.answer };
    } catch (error) {
      // A token with few rights learns only this way which methods are allowed.
      if (!(error instanceof Refusal && /are not allowed/.test(error.reason))) throw error;
    }
  }
  return { next: held(`the repository doesn't allow ${wanted ? `merge.method "${wanted}"` : "any merge method"}`) };
}

function held(cause: string): Ending {
  return { outcome: "review required", cause };
}
