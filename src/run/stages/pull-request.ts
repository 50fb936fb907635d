import { Transient } from "../../base/errors.ts";
import { clip, oneLine } from "../../base/text.ts";
import { editBody, markReady, openPull, type Pull } from "../../github/pulls.ts";
import { Refusal } from "../../github/transport.ts";
import { publish } from "../publish.ts";
import { endingOf, findPull, notePull } from "../pull.ts";
import { defuse, pullBody } from "../pull-body.ts";
import type { Run } from "../run.ts";
import type { Next } from "../state.ts";
import { hasCommits } from "./implement.ts";

export async function pullRequest(run: Run): Promise<Next> {
  const existing = await findPull(run);
  const ending = endingOf(existing);
  if (ending) return ending;
  // Only a Workspace that was lost and made again can be empty here.
  if (!(await hasCommits(run))) return "implement";

  const first = await publish(run);
  if (first) return first;
  const pull = existing ?? (await open(run));
  await makeReady(run, pull);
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
    if (error instanceof Refusal && /already exists/.test(error.reason))
      throw new Transient("a pull request has just been opened");
    throw error;
  }
}

async function makeReady(run: Run, pull: Pull): Promise<void> {
  const body = pullBody(run.record, pull.body);
  if (body === pull.body && !pull.draft) return;
  run.state.restarted = run.state.head;
  await run.save();
  if (body !== pull.body) await editBody(run.repo, pull, body);
  if (pull.draft) await markReady(run.repo, pull);
}
