import { clip, oneLine, plainText, someOf } from "../../base/text.ts";
import type { Check } from "../../github/attempts.ts";
import { readJobLog } from "../../github/job-log.ts";
import { publish } from "../delivery/publish.ts";
import { planRerun, redChecks } from "../delivery/red.ts";
import { repairCiPrompt, repairConflictPrompt } from "../prompts.ts";
import type { Run } from "../run.ts";
import { openSession } from "../session/session.ts";
import { type Assignment, work } from "../session/work.ts";
import type { Next, RepairNeed } from "../state.ts";

/** How many failures a prompt describes in full, and the characters that they share. */
const MOST_DESCRIBED = 8;
const LOG_BUDGET = 40_000;

export async function repair(run: Run): Promise<Next> {
  if (run.state.session?.stage !== "Repair") {
    const need = needOf(run);
    const prompt =
      need.cause === "conflict"
        ? repairConflictPrompt(run, need.name, need.commit, await run.workspace.conflicts())
        : repairCiPrompt(run, await describeFailures(run, need));
    await openSession(run, "Repair", prompt);
  }
  return work(run, repairing);
}

export const repairing: Assignment = {
  async looseEnds(run) {
    const need = needOf(run);
    if (!run.workspace.isMidMerge() && (need.cause !== "conflict" || (await run.workspace.contains(need.commit)))) {
      return [];
    }
    const start = `If none is under way, run \`git merge ${need.commit}\`.`;
    const reason = `The merge is not finished. ${start} Resolve its conflicts and commit.`;
    return [{ name: "a merge conflict unresolved", reason, fatal: true }];
  },

  async finish(run, said) {
    const need = needOf(run);
    if (need.cause === "red CI" && (await run.workspace.tip()) === need.commit) {
      return planRerun(run, need, clip(oneLine(said), 600));
    }
    // A conflict may also have come up on the way to a pull request that is not yet open.
    return run.hasEntered("CI watch") ? ((await publish(run)) ?? "CI watch") : "pull request";
  },
};

function needOf({ state }: Run): RepairNeed {
  if (!state.repair) throw new Error("the record doesn't say what to repair");
  return state.repair;
}

async function describeFailures(run: Run, need: RepairNeed & { cause: "red CI" }): Promise<string> {
  const red = await redChecks(run, need.commit);
  // A cancelled job has little to tell, so real failures get the room first.
  const described = red
    .filter(({ name }) => need.failing.includes(name))
    .sort((a, b) => Number(b.state === "failed") - Number(a.state === "failed"))
    .slice(0, MOST_DESCRIBED);
  const room = Math.floor(LOG_BUDGET / Math.max(described.length, 2));
  const sections = await Promise.all(described.map((check) => describeFailure(run, check, room)));
  return [`Failing: ${oneLine(someOf(need.failing, 100))}`, ...sections].join("\n\n");
}

async function describeFailure(run: Run, check: Check, room: number): Promise<string> {
  const details = clip(plainText(check.details), Math.floor(room / 4));
  const log =
    check.jobId === null ? "" : await readJobLog(run.repo, check.jobId, room - details.length, run.driver.signal);
  return [oneLine(`## ${check.name} (${check.result}) ${check.url ?? ""}`), details, log].filter(Boolean).join("\n");
}
