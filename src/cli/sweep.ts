import { defineCommand } from "citty";
import { SharedLogin } from "../harness/login.ts";
import { isMarkGone } from "../proc/shared-scan.ts";
import { sweep } from "../proc/sweep.ts";

/** What the guard runs when its driver dies. */
export const sweepByMark = defineCommand({
  meta: { name: "_sweep", description: "End the processes that carry a mark" },
  args: { mark: { type: "positional", description: "The dead driver's mark" } },
  async run({ args: { mark = "" } }) {
    const hasEndedAll = (await isMarkGone(mark)) || (await sweep([mark])).size === 0;
    SharedLogin.syncAll();
    return hasEndedAll;
  },
});
