import { SharedLogin } from "../harness/login.ts";
import { sweep } from "../proc/sweep.ts";
import { defineCommand } from "./command.ts";

/** What the guard runs when its driver dies. */
export const sweepByMark = defineCommand({
  description: "End the processes that carry a mark",
  operands: { name: "mark", description: "The dead driver's mark", least: 1, most: 1 },
  flags: {},
  examples: [],
  async run(marks) {
    const survivors = await sweep(marks);
    SharedLogin.syncAll();
    return survivors.size === 0;
  },
});
