import { messageOf } from "../../base/errors.ts";
import type { Pull } from "../../github/pulls.ts";
import { checkNoRival } from "../../github/rivals.ts";
import { Refusal } from "../../github/transport.ts";
import type { Result } from "../../pull/delivery.ts";
import { askReviewers, open, redraft, undraft, updateDescription } from "../../pull/describe.ts";
import { findPull } from "../../pull/fate.ts";
import { postReplies } from "../../pull/feedback/replies.ts";
import { PushStopped } from "../../pull/inspection/inspect.ts";
import { publish } from "../../pull/publish.ts";
import type { Run } from "../run.ts";
import { needsAnswer } from "../transitions.ts";
import { ensureWanted } from "../wanted.ts";

/** Pushes, and opens the pull request or brings it up to date. Work that waits for an answer is a draft. */
export async function pullRequest(run: Run): Promise<Result> {
  const { question } = run.ledger;
  run.slot[Symbol.dispose]();
  await ensureWanted(run);
  const existing = await findPull(run);
  // Before the push, so that workflows which skip drafts run on it.
  if (existing && !question) await undraft(run, existing, await run.workspace.tip());
  const detour = await publish(run).catch((error): Result => {
    if (!question || !(error instanceof PushStopped)) throw error;
    run.log.warn(error.message);
    return { is: "ended", ending: needsAnswer(question) };
  });
  if (detour) return detour;

  await run.claim.confirm("just now");
  run.driver.signal.throwIfAborted();
  // Read again, because the push took time and a person may be editing it.
  const pull = (await findPull(run)) ?? (await openUnlessRivalled(run));
  await updateDescription(run, pull);
  run.log.info(`Pull request: ${pull.html_url}`);
  await postReplies(run, pull);
  if (!question) {
    await askReviewers(run, pull);
    return { is: "published" };
  }
  try {
    await redraft(run, pull);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    run.log.warn(`could not make the pull request a draft: ${messageOf(error)}`);
  }
  return { is: "ended", ending: needsAnswer(question) };
}

/** Someone may have got there first while the agent worked. */
async function openUnlessRivalled(run: Run): Promise<Pull> {
  if (!run.options.force) await checkNoRival(run.repo, run.issueNumber, run.ledger.branch);
  return open(run, run.ledger.question !== null);
}
