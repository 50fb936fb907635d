import { Failure } from "../../base/errors.ts";
import { count, someOf } from "../../base/text.ts";
import type { Run } from "../run.ts";
import type { Next, RepairNeed } from "../state.ts";

/** Spends one of the Run's Repairs, or fails the Run if there is none left. */
export async function beginRepair(run: Run, need: RepairNeed): Promise<Next> {
  const { state, workspace } = run;
  if (state.repairs >= run.options.ci.max_repairs) {
    if (need.cause === "conflict") await workspace.abortMerge();
    const trouble =
      need.cause === "conflict" ? `the branch conflicts with ${need.name}` : `CI is red (${someOf(need.failing)})`;
    throw new Failure(`${trouble} after ${count(state.repairs, "Repair")}, which is all that ci.max_repairs allows`);
  }
  state.repairs++;
  state.repair = need;
  return "Repair";
}
