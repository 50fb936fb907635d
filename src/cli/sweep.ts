import { defineCommand } from "citty";
import { home } from "../config/paths.ts";
import { SharedLogin } from "../harness/login.ts";
import { isMarkGone } from "../proc/shared-scan.ts";
import { sweep } from "../proc/sweep.ts";

/** What the guard runs when its driver dies. */
export const sweepByMark = defineCommand({
  meta: { name: "_sweep", description: "End the processes that carry a mark" },
  args: { mark: { type: "positional", description: "The dead driver's mark" } },
  async run({ args: { mark = "" } }) {
    const hasEndedAll = (await isKnownToBeGone(mark)) || (await sweep([mark])).size === 0;
    SharedLogin.syncAll();
    return hasEndedAll;
  },
});

/** Any trouble only means that this guard scans for itself. */
async function isKnownToBeGone(mark: string): Promise<boolean> {
  try {
    // From within, so that a home which is moved or deleted just now is not made again.
    process.chdir(home());
    return await isMarkGone(mark, ".");
  } catch {
    return false;
  }
}
