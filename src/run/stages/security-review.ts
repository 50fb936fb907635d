import { Failure } from "../../base/errors.ts";
import { count } from "../../base/text.ts";
import { readSecurityVerdict } from "../delivery/security.ts";
import { securityReviewPrompt } from "../prompts.ts";
import type { Run } from "../run.ts";
import { currentSession, openSession } from "../session/session.ts";
import { type Assignment, work } from "../session/work.ts";
import type { Next } from "../state.ts";

/** A fresh Session, which owes the change nothing, reviews it before it is pushed. */
export async function securityReview(run: Run): Promise<Next> {
  if (run.state.session?.stage !== "Security review") {
    await openSession(run, "Security review", securityReviewPrompt(run));
  }
  return work(run, reviewing);
}

export const reviewing: Assignment = {
  async looseEnds(_run, said) {
    if (readSecurityVerdict(said)) return [];
    return [{ name: "no verdict", reason: "Your last message did not end with a valid JSON verdict. Give it now." }];
  },

  // The details go to the local log only: a cause travels to notifications and other hosts.
  async finish(run, said) {
    const findings = readSecurityVerdict(said)?.findings;
    for (const { status, severity, summary } of findings ?? []) {
      run.log.info(`Finding (${severity}, ${status}): ${summary}`);
    }
    const open = findings?.filter(({ status }) => status === "open") ?? [];
    if (!findings) run.hold("the Security review gave no verdict");
    if (open.length > 0) {
      run.hold(`the Security review left ${count(open.length, "finding")} open (see the Command log)`);
    }
    const tip = await run.workspace.tip();
    const uncommitted = tip === currentSession(run).open.began_on || (await run.workspace.uncommitted()).length > 0;
    if (uncommitted && findings?.some(({ status }) => status === "fixed")) {
      run.hold("the Security review reported a fix, but left it uncommitted");
    }
    if (!(await run.hasCommits())) throw new Failure("the Security review took out every commit (see the Session log)");
    run.state.reviewed = tip;
    return "pull request";
  },
};
