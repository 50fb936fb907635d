import { Failure } from "../../base/errors.ts";
import { clip, oneLine } from "../../base/text.ts";
import { awaitsReview } from "../delivery/security.ts";
import { implementPrompt } from "../prompts.ts";
import type { Run } from "../run.ts";
import { permissionHint } from "../session/events.ts";
import { openSession } from "../session/session.ts";
import { type Assignment, work } from "../session/work.ts";
import type { Next } from "../state.ts";

export async function implement(run: Run): Promise<Next> {
  if (run.state.session?.stage !== "implement") {
    const hasEarlierWork = (await run.hasCommits()) || (await run.workspace.uncommitted()).length > 0;
    await openSession(run, "implement", implementPrompt(run, hasEarlierWork));
  }
  return work(run, implementing);
}

export const implementing: Assignment = {
  async looseEnds(run) {
    if (await run.hasCommits()) return [];
    const reason = "There is no commit on the branch. Finish the work and commit it, or say why there is none to do.";
    return [{ name: "no commit", reason }];
  },

  async finish(run, said) {
    if (!(await run.hasCommits())) {
      const denied = run.state.session?.denied ? ` It was denied permission. ${permissionHint(run)}` : "";
      throw new Failure(`the agent committed nothing: ${clip(oneLine(said), 1000) || "it gave no reason."}${denied}`);
    }
    run.state.summary = said;
    return (await awaitsReview(run)) ? "Security review" : "pull request";
  },
};
