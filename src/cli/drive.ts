import { messageOf } from "../base/errors.ts";
import { issueLockPath } from "../config/paths.ts";
import { loadSettings } from "../config/settings.ts";
import { tryLock } from "../proc/lock.ts";
import { readCommand } from "../record/reader.ts";
import { succeeded } from "../record/schema.ts";
import type { Order, Reply } from "../run/background.ts";
import { Driver } from "../run/driver.ts";
import { drive } from "../run/loop.ts";
import { takeOver } from "../run/restore/take-over.ts";
import type { Run } from "../run/run.ts";
import { start } from "../run/start/start.ts";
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
      reply({ result: "refused", reason: messageOf(error) });
    }
    if (run) await drive(run);
    return succeeded(run?.record.outcome ?? null);
  },
});

async function obey(driver: Driver, order: Order): Promise<Run | undefined> {
  if (!("restore" in order)) return start(driver, order);
  const lock = tryLock(issueLockPath(order.repository, order.issue));
  if (!lock) return undefined;
  driver.keep(lock);
  const command = readCommand(order.restore);
  if (!command) throw new Error("its record has been removed");
  return takeOver(driver, loadSettings(), command, order.sweptMark);
}

/** Whoever asked may have gone, with their ssh connection. The Run goes on all the same. */
function reply(answer: Reply): void {
  print(JSON.stringify(answer));
}
