import { createInterface } from "node:readline/promises";
import { isatty } from "node:tty";
import { Failure } from "../base/errors.ts";
import { loadSettings } from "../config/settings.ts";
import { attachTo } from "../host/attach.ts";
import { defineCommand, REF } from "./command.ts";
import { complain, warn } from "./output.ts";
import { findCommand } from "./refs.ts";

export const attach = defineCommand({
  description: "Pause a Run, and talk with its agent yourself",
  operands: { name: "ref", description: REF, least: 1, most: 1 },
  flags: {},
  examples: ["thirdshift attach acme/widgets#7", "ssh -t build-3 thirdshift attach acme/widgets#7"],
  async run([ref = ""]) {
    const settings = loadSettings();
    const found = findCommand(ref, settings);
    if (!isatty(0) || !isatty(1))
      throw new Failure("attach needs a terminal. Over ssh, use ssh -t. In a script, use: thirdshift tell");

    const gone = new AbortController();
    const leave = (): void => gone.abort(new Failure("The Run goes on."));
    for (const signal of ["SIGHUP", "SIGTERM", "SIGINT"]) process.on(signal, leave);
    for (const stream of [process.stdin, process.stdout]) stream.on("error", leave);
    process.stdin.on("end", leave);
    await attachTo(found, { gone: gone.signal, say: complain, choose: () => choose(gone.signal) }, { settings, warn });
    process.stdin.destroy();
    return true;
  },
});

/** Whatever isn't a clear wish to stop hands back, a dropped connection too. */
async function choose(signal: AbortSignal): Promise<"hand back" | "stop"> {
  using lines = createInterface({ input: process.stdin, output: process.stdout, terminal: false });
  const answer = await lines.question("\nHand back to the agent, or stop the Run? [H/s] ", { signal }).catch(() => "");
  return /^\s*s(top)?\s*$/i.test(answer) ? "stop" : "hand back";
}
