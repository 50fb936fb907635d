// How commits move between the Workspace and GitHub: always through the cache, by merging, and never by force.
// Where something must come first, such as a Repair of a conflict, these give that result. Otherwise they give nothing.
import { Failure, Transient } from "../base/errors.ts";
import { isWithin } from "../base/files.ts";
import { someOf } from "../base/text.ts";
import { pathsOf } from "../git/changes.ts";
import { fetchLfsFiles } from "../git/checkout.ts";
import { PushRefused } from "../git/remote.ts";
import { sign } from "../git/signing.ts";
import { filesLeftOver } from "../ledger/commits.ts";
import { remember, withHolds } from "../ledger/ledger.ts";
import { fetchBase, fetchIssueBranch, noteArrival, receive } from "./branches.ts";
import type { Delivery, Result } from "./delivery.ts";
import type { Finding } from "./inspection/finding.ts";
import { earlierFindings, inspect, PushStopped, stopsPush } from "./inspection/inspect.ts";
import { findPurge, type Tips } from "./purged.ts";

/** Pushes the Issue branch, with whatever others pushed to it merged in. */
export async function publish(delivery: Delivery): Promise<Result | undefined> {
  if (await awaitsReview(delivery)) return { is: "unpublished" };
  const tips = await fetchTips(delivery);
  const conflict = await takeIn(delivery, tips);
  if (conflict) return conflict;
  try {
    if (await push(delivery, tips)) return undefined;
  } catch (error) {
    if (!(error instanceof PushRefused)) throw error;
    const output = delivery.driver.log.redact(`${error.message}\n\n${error.output}`);
    return { is: "broken", need: { cause: "refused push", commit: await delivery.workspace.tip(), output } };
  }
  throw new Transient(`someone else has just pushed to ${delivery.ledger.branch}`);
}

/** Merges the Base branch as it is now, and pushes the result. Only a conflict costs a Repair. */
export async function updateFromBase(delivery: Delivery): Promise<Result | undefined> {
  const tips = await fetchTips(delivery);
  const conflict = (await takeIn(delivery, tips)) ?? (await mergeIn(delivery, delivery.ledger.base, tips.base));
  return conflict ?? publish(delivery);
}

/** Takes in the commits that others have pushed to the Issue branch. */
export async function catchUp(delivery: Delivery): Promise<Result | undefined> {
  return takeIn(delivery, await fetchTips(delivery));
}

/** For a Workspace that an earlier Run kept, before an agent builds on it. It starts no merge that could conflict. */
export async function bringUpToDate(delivery: Delivery, tips: Tips): Promise<void> {
  const { cache, workspace, ledger } = delivery;
  await followRewrites(delivery, tips);
  const isBehind = tips.theirs && (await cache.contains(tips.theirs, await workspace.tip()));
  if (!tips.theirs || !isBehind || workspace.isMidMerge() || (await workspace.uncommitted()).length > 0) return;
  await mergeIn(delivery, ledger.branch, tips.theirs);
}

/** For a Run that is ending: pushes if nothing stands in the way, and merges nothing. */
export async function pushAsItIs(delivery: Delivery): Promise<boolean> {
  const tips = await fetchTips(delivery);
  return !(await findPurge(delivery, tips)) && push(delivery, tips);
}

/** True if a Security review was asked for, and the Issue branch has moved on since the last one. */
export async function awaitsReview({
  options,
  ledger,
  workspace,
}: Pick<Delivery, "options" | "ledger" | "workspace">): Promise<boolean> {
  return options.security_review && (await workspace.tip()) !== ledger.reviewed;
}

async function fetchTips(delivery: Delivery): Promise<Tips> {
  return { theirs: await fetchIssueBranch(delivery), base: await fetchBase(delivery) };
}

async function takeIn(delivery: Delivery, tips: Tips): Promise<Result | undefined> {
  await followRewrites(delivery, tips);
  return tips.theirs ? mergeIn(delivery, delivery.ledger.branch, tips.theirs) : undefined;
}

/** Merging would bring back what a person took out, perhaps a secret. So it follows them, or else fails. */
async function followRewrites(delivery: Delivery, tips: Tips): Promise<void> {
  const { workspace, ledger } = delivery;
  const purge = await findPurge(delivery, tips);
  if (!purge) return;
  const onto = tips.theirs ?? tips.base;
  if (purge.is === "in the history" && purge.commit === (await workspace.tip())) {
    await workspace.moveTo(onto);
    return receive(delivery, tips.theirs ? ledger.branch : ledger.base, onto);
  }
  await workspace.track(ledger.base, tips.base);
  const rewrote = `someone rewrote the history of ${ledger.branch} or ${ledger.base} on GitHub`;
  throw new Failure(
    purge.is === "in the history"
      ? `${rewrote}, and took out ${purge.commit}, which the work builds on. To go on without it, run in the ` +
          `Workspace: git rebase --onto ${onto} ${purge.commit}`
      : `${rewrote}, and ${purge.what} would bring back what they took out. To go on, take that out of the ` +
          "Workspace's commits",
  );
}

async function mergeIn(delivery: Delivery, branch: string, commit: string): Promise<Result | undefined> {
  const { driver, cache, workspace, ledger } = delivery;
  const name = `origin/${branch}`;
  await receive(delivery, branch, commit);
  if (await workspace.contains(commit)) return undefined;
  driver.log.info(`Merging ${name} into the Workspace`);
  await fetchLfsFiles(driver, cache, commit);
  const wasReviewed = ledger.reviewed === (await workspace.tip());
  const isFresh = !workspace.isMidMerge();
  if (isFresh) await clearTheWay(delivery, commit);
  if (!(await workspace.merge(commit, name)))
    return { is: "broken", need: { cause: "conflict", commit, name }, isFresh };
  if (wasReviewed) await remember(ledger, { reviewed: await workspace.tip() });
  return undefined;
}

/** Of files that are dirty and no work, such as a lockfile after an install. git won't merge over them. */
async function clearTheWay({ driver, workspace, ledger }: Delivery, commit: string): Promise<void> {
  const fork = (await workspace.mergeBase("HEAD", commit)) ?? commit;
  const incoming = pathsOf(await workspace.history.changesBetween(fork, commit));
  const hidden = await workspace.unhide(incoming);
  const status = await workspace.status();
  const work = (await filesLeftOver({ workspace, ledger }, status)).filter((path) => !hidden.includes(path));
  const dirt = status.changed.filter((path) => !work.includes(path));
  if (dirt.length === 0) return;
  await workspace.unstage(dirt);
  const inTheWay = (await workspace.uncommitted()).filter(
    (path) => !work.some((one) => isWithin(one, path)) && incoming.some((one) => isWithin(one, path)),
  );
  if (inTheWay.length === 0) return;
  await workspace.stash(inTheWay);
  driver.log.info(`Put ${someOf(inTheWay)} in a stash, out of the merge's way`);
}

/** False if GitHub has commits on the branch that the Workspace lacks. */
async function push(delivery: Delivery, { base, theirs }: Tips): Promise<boolean> {
  const { driver, cache, workspace, ledger, claim } = delivery;
  const { branch } = ledger;
  let tip = await workspace.tip();
  // A message that closed the issue of partial work is no finding once that is done.
  if (tip !== theirs || ledger.holds.some(({ kind }) => kind === "Inspection")) await passInspection(delivery, tip);
  if (tip !== theirs) {
    // Made here is what never came from GitHub.
    const received = [base, ...Object.values(ledger.received).flat(), ...(await workspace.received())];
    const found = { tip, made: await cache.history.commitsOnlyIn([tip], received) };
    const offer =
      workspace.git.context.user.signsCommits || delivery.options.sign_off ? await signed(delivery, found) : found;
    tip = offer.tip;
    // Noted before the push, so that a crash can't make strangers of them.
    const made = [...new Set([...ledger.made, ...offer.made])];
    await remember(ledger, { made, offered: tip, offer_id: crypto.randomUUID() });
    await cache.pushLfs(workspace.path, tip);
    const hasLanded = await claim.fence(ledger, tip, cache.path, (fence) => cache.push(tip, branch, theirs, fence));
    if (!hasLanded) return false;
    driver.log.info(`Pushed ${branch} at ${tip.slice(0, 7)}`);
  }
  await noteArrival(ledger, tip);
  await workspace.track(branch, tip);
  return true;
}

/** Fails if anything stops the push. The rest of what is found becomes Holds. */
async function passInspection(delivery: Delivery, tip: string): Promise<void> {
  const { driver, ledger } = delivery;
  const work = { tip, isWhole: ledger.work === "done" };
  const told = earlierFindings(delivery, work);
  const findings = told ?? (await inspect(delivery, work));
  const inWords = (some: Finding[]): string[] => some.map(({ what }) => driver.log.redact(what));
  const stopping = findings.filter(stopsPush);
  if (stopping.length === 0) {
    const held = inWords(findings.filter(({ effect }) => effect === "holds the merge"));
    return remember(ledger, { stopped: null, holds: withHolds(ledger.holds, "Inspection", held) });
  }
  await remember(ledger, { stopped: { commit: tip, findings: inWords(stopping) } });
  // As after a merge of the Base branch: no agent has heard of this.
  const byHook = told ? undefined : stopping.find(({ output }) => output)?.output;
  throw byHook && !ledger.question ? new PushRefused("a pre-push hook", byHook) : new PushStopped(stopping);
}

/** Signs what is not signed yet, and moves the Workspace along. Returns the new tip, and the commits that it brings. */
async function signed(
  { driver, cache, workspace, ledger, identity, options }: Delivery,
  unsigned: { tip: string; made: string[] },
): Promise<{ tip: string; made: string[] }> {
  const signedEarlier = new Set(ledger.made);
  const signer = { context: driver, workspace: workspace.git.context, identity, signOff: options.sign_off };
  const ids = await sign(signer, cache.path, unsigned.made.filter((commit) => !signedEarlier.has(commit)).reverse());
  const now = (commit: string): string => ids.get(commit) ?? commit;
  const tip = now(unsigned.tip);
  await workspace.replaceTip(unsigned.tip, tip);
  await remember(ledger, {
    reviewed: ledger.reviewed && now(ledger.reviewed),
    findings: ledger.findings.map((finding) => ({ ...finding, commit: now(finding.commit) })),
  });
  return { tip, made: unsigned.made.map(now) };
}
