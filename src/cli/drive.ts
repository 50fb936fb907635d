import { messageOf, Unavailable } from "../base/errors.ts";
import type { Because, Order, Reply } from "../command/background.ts";
import { drive } from "../command/drive.ts";
import { ownIssue } from "../command/ownership.ts";
import { takeOver } from "../command/restore/take-over.ts";
import { Blocked, HasSubIssues } from "../command/start/blocked.ts";
import { ClaimedElsewhere, ClaimsRefused } from "../command/start/claiming.ts";
import { RunningHere, start } from "../command/start/start.ts";
import { loadSettings } from "../config/settings.ts";
import { Driver } from "../driver/driver.ts";
import { readCommand } from "../record/reader.ts";
import { succeeded } from "../record/schema.ts";
import { isHostsTrouble } from "../run/pause.ts";
import type { Run } from "../run/run.ts";
import { defineCommand } from "./command.ts";
import { print } from "./output.ts";

/** The other end of `driveInBackground`. */
export const driveByOrder = defineCommand({
  description: "Drive the Run that stdin describes",
  operands: { name: "label", description: "For `ps` to show", least: 0, most: 1 },
  flags: {},
  examples: [],
  async run() {
    using driver = new Driver(false);
    let run: Run | undefined;
    try {
      run = await obey(driver, await Bun.stdin.json());
      reply(run ? { result: "driving", id: run.address.id, said: driver.log.early } : { result: "locked" });
    } catch (error) {
      reply({
        result: "refused",
        reason: driver.log.redact(messageOf(error)),
        because: becauseOf(error),
        subIssues: error instanceof HasSubIssues ? error.subIssues : undefined,
      });
    }
    if (run) await drive(run);
    return succeeded(run?.record.outcome ?? null);
  },
});

async function obey(driver: Driver, order: Order): Promise<Run | undefined> {
  if (!("restore" in order)) return start(driver, order);
  const lock = ownIssue(order.repository, order.issue);
  if (!lock) return undefined;
  driver.keep(lock);
  const command = readCommand(order.restore);
  if (!command) throw new Error("its record has been removed");
  return takeOver(driver, loadSettings(), command, { sweptMark: order.sweptMark });
}

function becauseOf(error: unknown): Because | undefined {
  if (error instanceof Blocked) return "blocker";
  if (error instanceof RunningHere) return "lock";
  if (error instanceof ClaimedElsewhere) return "Claim";
  if (error instanceof ClaimsRefused) return "repository";
  if (isHostsTrouble(error)) return "host";
  return error instanceof Unavailable ? "GitHub" : undefined;
}

/** Whoever asked may have gone, with their ssh connection. The Run goes on all the same. */
function reply(answer: Reply): void {
  print(JSON.stringify(answer));
}
