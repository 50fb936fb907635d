import { defineCommand } from "citty";
import type { DriverRequest, Reply } from "../command/background.ts";
import { drive } from "../command/drive.ts";
import { ownIssue } from "../command/ownership.ts";
import { takeOver } from "../command/restore/take-over.ts";
import { refusalFor } from "../command/start/refusal.ts";
import { start } from "../command/start/start.ts";
import { loadSettings } from "../config/settings.ts";
import { Driver } from "../driver/driver.ts";
import { readCommand } from "../record/reader.ts";
import { succeeded } from "../record/schema.ts";
import type { Run } from "../run/run.ts";
import { print } from "./output.ts";

/** The other end of `driveInBackground`. */
export const driveByOrder = defineCommand({
  meta: { name: "_drive", description: "Drive the Run that stdin describes" },
  args: { label: { type: "positional", description: "For `ps` to show", required: false } },
  async run() {
    using driver = new Driver(false);
    let run: Run | undefined;
    try {
      run = await obey(driver, await Bun.stdin.json());
      reply(run ? { result: "driving", id: run.address.id, said: driver.log.early } : { result: "locked" });
    } catch (error) {
      reply(refusalFor(error, driver));
    }
    if (run) await drive(run);
    return succeeded(run?.record.outcome ?? null);
  },
});

async function obey(driver: Driver, order: DriverRequest): Promise<Run | undefined> {
  if (!("restore" in order)) return start(driver, order);
  const lock = ownIssue(order.repository, order.issue);
  if (!lock) return undefined;
  driver.keep(lock);
  const command = readCommand(order.restore);
  if (!command) throw new Error("its record has been removed");
  return takeOver(driver, loadSettings(), command, order);
}

/** Whoever asked may have gone, with their ssh connection. The Run goes on all the same. */
function reply(answer: Reply): void {
  print(JSON.stringify(answer));
}
