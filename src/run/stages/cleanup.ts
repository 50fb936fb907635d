import { messageOf, TokenRejected } from "../../base/errors.ts";
import { tagsInCache } from "../../git/cache.ts";
import { PushRefused } from "../../git/remote.ts";
import { uniqueWork } from "../../git/unique-work.ts";
import { readIssueAgain } from "../../github/issues.ts";
import { filesLeftOver, hasCommits } from "../../ledger/commits.ts";
import { remember } from "../../ledger/ledger.ts";
import type { Ending } from "../../ledger/schema.ts";
import { closeResolvedIssue, removeBranch, wasWorkMerged } from "../../pull/after-merge.ts";
import { redraft } from "../../pull/describe.ts";
import { describeFailures } from "../../pull/failures.ts";
import { endingOf, findPull, MERGED_WITHOUT_WORK, whyIssueIsGone } from "../../pull/fate.ts";
import { withoutCredentials } from "../../pull/inspection/scanner.ts";
import { awaitsReview, pushAsItIs } from "../../pull/publish.ts";
import { postQuestion } from "../../pull/question.ts";
import { leaveQueue } from "../../pull/queue.ts";
import { stoppedShort } from "../../record/schema.ts";
import { waitUntilDetached } from "../../session/steering.ts";
import type { Run } from "../run.ts";

export const STILL_QUEUED = "the pull request may still be in the merge queue, so take it out by hand";

/**
 * Does what follows from the Run's ending, and returns the ending that stands. Trouble here is a warning. A Run that
 * stopped short doesn't show this as a stage, so that its last stage tells where it stopped.
 */
export async function cleanup(run: Run, decided: Ending): Promise<Ending> {
  const { ledger, address } = run;
  run.driver.beginWindingDown();
  await run.save();
  // Their interface closes once the record has an ending.
  await attempt(run, "wait for the person who is attached", () => waitUntilDetached(run.record, run.driver));
  await attempt(run, "renew the Claim", () => run.claim.confirm(), "quietly");
  if (!run.hasIssue || run.stage === "queued") return leaveAsItIs(run, decided);
  const provisional = decided.outcome === "merged" ? decided : await leaveUnmerged(run, decided);
  const isOthers =
    provisional.outcome === "merged" && (await attempt(run, "look at the merge", () => isOthersMerge(run)));
  const ending = isOthers ? MERGED_WITHOUT_WORK : await withFailingChecks(run, provisional);
  run.state.step = { at: "end", ending };
  // A Session that this Run had no need to finish is needed by no later one.
  const isNeeded = stoppedShort(ending) || ending.outcome === "merged" || ledger.unfinished?.kind === "Revision";
  const unfinished = isNeeded ? ledger.unfinished : null;
  await attempt(run, "write the Ledger", () =>
    remember(ledger, { ended: { command: address.id, ending }, unfinished }),
  );
  if (!stoppedShort(ending)) await run.show("cleanup");

  if (ending.outcome === "needs answer") await attempt(run, "post the question", () => postQuestion(run));
  if (ending.outcome === "merged") {
    await attempt(run, `delete the branch ${ledger.branch}`, async () => {
      await removeBranch(run);
      run.record.branch_deleted = true;
    });
    await attempt(run, "close the issue", () => closeResolvedIssue(run));
  }
  if (!isOthers && run.hasIssue)
    await attempt(run, `remove the Workspace ${run.workspace.path}`, () => removeWorkspace(run, ending));
  return ending;
}

/** For a Run that never had its turn, or whose issue is another home's by now. */
async function leaveAsItIs(run: Run, ending: Ending): Promise<Ending> {
  const { ledger, workspace, record } = run;
  if (workspace.exists()) run.log.info(`The Workspace is kept: ${workspace.path}`);
  else Object.assign(record, { workspace: null, issue_branch: ledger.on_github ? ledger.branch : null });
  if (run.state.lacks_claim) return ending;
  await attempt(run, "write the Ledger", () => remember(ledger, { ended: { command: run.address.id, ending } }));
  return ending;
}

/** After the Run's last word on GitHub. */
export async function endClaim(run: Run, ending: Ending): Promise<void> {
  if (run.state.lacks_claim) return;
  const what = "end the Claim, which Pickup will try again";
  await attempt(run, what, async () => {
    const label_event = await run.claim.end(ending);
    if (label_event && label_event > run.ledger.label_event) await remember(run.ledger, { label_event });
  });
}

/** So that nobody has to search GitHub's logs for why a Run failed in CI. */
async function withFailingChecks(run: Run, ending: Ending): Promise<Ending> {
  const { red, head } = run.ledger;
  if (ending.outcome !== "failed" || ending.output || red.length === 0 || !head) return ending;
  const names = red.map(({ name }) => name);
  const failures = await attempt(run, "read the failing checks' logs", () =>
    describeFailures(run, head, names, "in brief"),
  );
  return { ...ending, output: failures && (await withoutCredentials(run, failures)) };
}

async function isOthersMerge(run: Run): Promise<boolean> {
  const pull = await findPull(run);
  return pull !== undefined && !(await wasWorkMerged(run, pull));
}

async function leaveUnmerged(run: Run, decided: Ending): Promise<Ending> {
  const wasQueued = run.ledger.enqueued !== null;
  // The queue would merge it after the Run has gone, so this one thing is worth any wait.
  run.driver.patient = true;
  const left = await attempt(run, "take the pull request out of the merge queue", () => leaveQueue(run));
  run.driver.patient = false;
  if (left) run.log.info("Took the pull request out of the merge queue");
  const cause = [decided.cause, STILL_QUEUED].filter(Boolean).join("; ");
  const ending = run.ledger.enqueued ? { ...decided, cause } : decided;
  if (!wasQueued && !stoppedShort(ending)) return ending;

  // The merge may have been on its way.
  const pull = await attempt(run, "look at the pull request", () => findPull(run));
  const merged = endingOf(undefined, pull, run.ledger);
  if (merged?.outcome === "merged") return merged;
  if (pull?.state === "closed" || !stoppedShort(ending)) return ending;

  if (await attempt(run, "look at the Workspace", () => undoEmptyAttachment(run))) return ending;
  // The push comes first: workflows often skip their jobs for a draft, and don't run again when it is marked ready.
  await attempt(run, "push the commits", () => pushCommits(run));
  if (pull) await attempt(run, "put the pull request back to draft", () => redraft(run, pull));
  return ending;
}

/** True if a person only attached to finished work, and left it as it was. */
async function undoEmptyAttachment(run: Run): Promise<boolean> {
  const { ledger, mailbox, workspace } = run;
  const messages = mailbox.read();
  const isOnlyAttachment = messages.length > 0 && messages.every(({ kind, heardIn }) => kind === "attach" && !heardIn);
  if (!isOnlyAttachment || ledger.unfinished?.kind !== "Revision" || ledger.unfinished.items.length > 0) return false;
  if ((await workspace.tip()) !== ledger.delivered || (await filesLeftOver(run)).length > 0) return false;
  await remember(ledger, { unfinished: null });
  mailbox.remove(messages);
  return true;
}

async function pushCommits(run: Run): Promise<void> {
  const { workspace, ledger, log } = run;
  if (!(await workspace.isRepository())) return;
  await workspace.tidy();
  if (!(await hasCommits(run)) || (await workspace.tip()) === ledger.delivered) return;
  const notPushed = (reason: string): void => log.info(`The commits are not pushed, because ${reason}`);
  if ((await workspace.tip()) === ledger.stopped?.commit && !run.options.force)
    return notPushed("Inspection stopped them");
  const gone = whyIssueIsGone(await readIssueAgain(run.repo, run.issueNumber));
  if (gone) notPushed(gone);
  else if (await awaitsReview(run)) notPushed("the Security review hasn't seen them");
  else if (!(await pushAsItIs(run))) notPushed("someone else changed the branch or its Base branch");
}

async function removeWorkspace({ driver, workspace, record, ledger, log }: Run, ending: Ending): Promise<void> {
  const onGitHub = [...Object.values(ledger.received).flat(), ...(ledger.delivered ? [ledger.delivered] : [])];
  const tags = (): Promise<string[]> => tagsInCache(driver, record.repository);
  const unique = workspace.exists()
    ? await uniqueWork(workspace, { commits: onGitHub, tags }, ledger.by_products)
    : undefined;
  if (unique) return log.info(`The Workspace is kept, with ${unique}: ${workspace.path}`);
  workspace.remove();
  record.workspace = null;
  if (!ledger.on_github && !ledger.pull) record.issue_branch = null;
  const where = ledger.pull?.url ?? (record.issue_branch && `the branch ${record.issue_branch}`);
  if (where && stoppedShort(ending)) log.info(`The work is kept on GitHub: ${where}`);
}

async function attempt<T>(run: Run, what: string, step: () => Promise<T>, quietly?: "quietly"): Promise<T | undefined> {
  try {
    return await run.driver.retryTransient(step);
  } catch (error) {
    // Left open, the issue would be implemented again.
    if (error instanceof TokenRejected && run.ending?.outcome === "merged") throw error;
    const output = error instanceof PushRefused ? ` ${error.output?.slice(-2000)}` : "";
    if (!run.driver.shuttingDown && !quietly) run.log.warn(`could not ${what}: ${messageOf(error)}${output}`);
    return undefined;
  }
}
