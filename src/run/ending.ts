import { timestamp } from "../base/time.ts";
import { commandLogPath } from "../record/layout.ts";
import { stoppedShort } from "../record/schema.ts";
import { carryOnCommand } from "./carry-on.ts";
import { notify } from "./notify.ts";
import type { Run } from "./run.ts";
import type { Ending } from "./state.ts";

/** Writes the outcome, and says how the Run ended and what to do next. */
export async function conclude(run: Run, ending: Ending): Promise<void> {
  const { record, log } = run;
  const carryOn = carryOnCommand(record.issue.url, run.options.flags);
  record.next_step = stoppedShort(ending) ? carryOn : null;
  record.activity = null;
  record.waiting = null;

  // Said first, so that whoever follows the log until the outcome has all of it.
  log.info(headline(run, ending));
  if (stoppedShort(ending)) {
    log.info(`Command log: ${commandLogPath(run.address)}`);
    log.info(`Carry on with: ${carryOn}`);
  }
  if (record.pull_request) log.result(record.pull_request);

  Object.assign(record, ending, { ended_at: timestamp() });
  await run.save();
  // The issue is free from the moment of its outcome, however long the hook takes.
  run.driver[Symbol.dispose]();
  await notify(run.settings, run.address, record, (message) => log.warn(message));
}

/** Leaves the Command with no outcome, for a Restore to carry on. */
export async function suspend(run: Run, reason: string, attempt: "counts" | "doesn't count"): Promise<void> {
  const { record, state, log } = run;
  if (attempt === "doesn't count" && state.restores_without_progress > 0) {
    state.restores_without_progress--;
    record.restores.pop();
  }
  record.suspended = { reason, at: timestamp(), needs_person: false };
  await run.save();
  log.info(`Left at ${run.stage}: ${reason}`);
  log.info(`Carry on with: thirdshift restore ${run.address.id}`);
  if (record.pull_request) log.result(record.pull_request);
}

function headline(run: Run, { outcome, cause }: Ending): string {
  const because = cause ? `: ${cause}` : "";
  switch (outcome) {
    case "merged":
      return `Merged${because}`;
    case "ready for review":
      return `Ready for review${because}`;
    case "review required":
      return `Review required, not merged${because}`;
    case "needs answer":
      return `Needs an answer${because}`;
    case "failed":
      return `Failed at ${run.stage}${because}`;
    case "interrupted":
      return `Interrupted${because}`;
  }
}
