import { createInterface } from "node:readline/promises";
import { defineCommand } from "citty";
import { Failure } from "../base/errors.ts";
import { loadSettings, type Settings } from "../config/settings.ts";
import { attachTo } from "../host/attach.ts";
import type { StoredCommand } from "../record/reader.ts";
import { FLEET_FLAGS, REF } from "./command.ts";
import { anyTerminal, locate, onTheirHosts, runThere, THE_TERMINAL } from "./fleet.ts";
import { complain, warn } from "./output.ts";

export const attach = defineCommand({
  meta: {
    name: "attach",
    description: "Pause a Run, and talk with its agent yourself",
    examples: ["thirdshift attach acme/widgets#7", "thirdshift attach 7 --host build-3"],
  },
  args: { ref: REF, ...FLEET_FLAGS },
  async run({ args }) {
    const settings = loadSettings();
    const whereabouts = await locate([args.ref], args, settings, "to act");
    if (!anyTerminal())
      throw new Failure("attach needs a terminal. Over ssh, use ssh -t. In a script, use: thirdshift tell");
    return onTheirHosts(
      whereabouts,
      async ([found]) => found !== undefined && attachHere(found, settings),
      (host, ids) => runThere(host, ["attach", ...ids], THE_TERMINAL),
    );
  },
});

async function attachHere(found: StoredCommand, settings: Settings): Promise<boolean> {
  const gone = new AbortController();
  const leave = (): void => gone.abort(new Failure("The Run goes on."));
  for (const signal of ["SIGHUP", "SIGTERM", "SIGINT"]) process.on(signal, leave);
  for (const stream of [process.stdin, process.stdout]) stream.on("error", leave);
  process.stdin.on("end", leave);
  await attachTo(found, { gone: gone.signal, say: complain, choose: () => choose(gone.signal) }, { settings, warn });
  process.stdin.destroy();
  return true;
}

/** Whatever isn't a clear wish to stop hands back, a dropped connection too. */
async function choose(signal: AbortSignal): Promise<"hand back" | "stop"> {
  using lines = createInterface({ input: process.stdin, output: process.stdout, terminal: false });
  const answer = await lines.question("\nHand back to the agent, or stop the Run? [H/s] ", { signal }).catch(() => "");
  return /^\s*s(top)?\s*$/i.test(answer) ? "stop" : "hand back";
}
