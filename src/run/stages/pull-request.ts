import { Transient } from "../../base/errors.ts";
import { clip, oneLine } from "../../base/text.ts";
import { editBody, markReady, openPull, type Pull } from "../../github/pulls.ts";
import { Refusal } from "../../github/transport.ts";
import { publish } from "../delivery/publish.ts";
import { endingOf, findPull, notePull } from "../delivery/pull.ts";
import { defuse, pullBody } from "../delivery/pull-body.ts";
import type { Run } from "../run.ts";
import type { Next } from "../state.ts";

export async function pullRequest(run: Run): Promise<Next> {
  const existing = await findPull(run);
  const ending = endingOf(existing);
  if (ending) return ending;

  // Before the push, so that workflows which skip drafts run on it. A draft that a person made later stays one.
  if (existing?.draft && !run.hasEntered("CI watch")) await restartingChecks(run, () => markReady(run.repo, existing));
  const detour = await publish(run);
  if (detour) return detour;

  const pull = existing ?? (await open(run));
  const body = pullBody(run.record, pull.body);
  if (body !== pull.body) await restartingChecks(run, () => editBody(run.repo, pull, body));
  run.log.info(`Pull request: ${pull.html_url}`);
  return "CI watch";
}

async function open(run: Run): Promise<Pull> {
  const { record, state } = run;
  // A squash merge makes the title a commit message, where it could close issues too.
  const title = clip(oneLine(defuse(record.issue.title)), 256) || `Issue ${record.issue.number}`;
  try {
    const pull = await openPull(run.repo, {
      title,
      body: pullBody(record),
      head: state.branch,
      base: record.base_branch,
    });
    notePull(run, pull);
    return pull;
  } catch (error) {
    if (error instanceof Refusal && /already exists/.test(error.reason)) {
      throw new Transient("a pull request has just been opened");
    }
    throw error;
  }
}

/** For a change to the pull request that may start workflows anew on the commit that is to be watched. */
async function restartingChecks(run: Run, change: () => Promise<void>): Promise<void> {
  run.state.checks_restarted_on = await run.workspace.tip();
  await run.save();
  await change();
}
