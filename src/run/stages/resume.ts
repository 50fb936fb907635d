import type { Run } from "../run.ts";
import { currentSession } from "../session/session.ts";
import { work } from "../session/work.ts";
import type { Next } from "../state.ts";
import { implementing } from "./implement.ts";
import { repairing } from "./repair.ts";
import { reviewing } from "./security-review.ts";

/** Continues the Session that ended before its work did, whichever stage began it. */
export function resume(run: Run): Promise<Next> {
  const assignments = { implement: implementing, Repair: repairing, "Security review": reviewing };
  return work(run, assignments[currentSession(run).open.stage]);
}
