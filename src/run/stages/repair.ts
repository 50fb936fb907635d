import { clip, oneLine } from "../../base/text.ts";
import type { Result } from "../../pull/delivery.ts";
import { isReworded } from "../../pull/describe.ts";
import { describeFailures } from "../../pull/failures.ts";
import { handoverOf } from "../../session/handover.ts";
import { repairing } from "../../session/repair.ts";
import type { Run } from "../run.ts";
import { holdSession } from "../sessions.ts";
import type { Step } from "../state.ts";

export async function repair(run: Run, step: Step & { at: "Repair" }): Promise<Result> {
  const { need } = step;
  const { tried } = run.state;
  const finished = await holdSession(run, step, (host, brief) =>
    repairing(host, brief, need, (names) => describeFailures(run, need.commit, names, "with whole logs")),
  );
  if (need.cause === "refused push") tried.refused = need.commit;
  if (need.cause !== "red CI") return { is: "unpublished" };

  if (need.red_on_base) tried.on_red_base = [...tried.on_red_base, ...need.failing];
  const tip = await run.workspace.tip();
  if (isReworded(run)) {
    Object.assign(tried, { reworded: tip, reruns: [] });
  } else if (tip === need.commit) {
    const earlier = tried.in_vain?.commit === need.commit ? tried.in_vain.failing : [];
    const said = clip(oneLine(handoverOf(finished).words), 600);
    tried.in_vain = { commit: need.commit, failing: [...earlier, ...need.failing], said };
  }
  return { is: "unpublished" };
}
