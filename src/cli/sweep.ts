import { defineCommand } from "citty";
import { SharedLogin } from "../harness/login.ts";
import { sweep } from "../proc/sweep.ts";

/** What the guard runs when its driver dies. */
export const sweepByMark = defineCommand({
  meta: { name: "_sweep", description: "End the processes that carry a mark" },
  args: { mark: { type: "positional", description: "The dead driver's mark" } },
  async run({ args: { _: marks } }) {
    const survivors = await sweep(marks);
    SharedLogin.syncAll();
    return survivors.size === 0;
  },
});
