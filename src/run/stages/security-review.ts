import type { Result } from "../../pull/delivery.ts";
import { catchUp } from "../../pull/publish.ts";
import { reviewing } from "../../session/security-review.ts";
import type { Run } from "../run.ts";
import { holdSession } from "../sessions.ts";
import type { Step } from "../state.ts";

export async function securityReview(run: Run, step: Step & { at: "Security review" }): Promise<Result> {
  if (!step.session && run.ledger.on_github) {
    // A person may have pushed the fix for an earlier finding.
    const conflict = await catchUp(run);
    if (conflict) return conflict;
  }
  await holdSession(run, step, reviewing);
  return { is: "unpublished" };
}
