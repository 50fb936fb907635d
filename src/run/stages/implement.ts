import { hasCommits } from "../../ledger/commits.ts";
import type { Result } from "../../pull/delivery.ts";
import { implementing } from "../../session/implement.ts";
import type { Run } from "../run.ts";
import { holdSession } from "../sessions.ts";
import type { Step } from "../state.ts";
import { needsAnswer } from "../transitions.ts";

export async function implement(run: Run, step: Step & { at: "implement" }): Promise<Result> {
  await holdSession(run, step, implementing);
  const { question } = run.ledger;
  return question && !(await hasCommits(run)) ? { is: "ended", ending: needsAnswer(question) } : { is: "unpublished" };
}
