import { defineCommand } from "citty";
import { safeJson } from "../base/text.ts";
import { loadSettings } from "../config/settings.ts";
import { commandLogPath } from "../record/layout.ts";
import type { StoredCommand } from "../record/reader.ts";
import { detailLines } from "../status/detail.ts";
import { describe } from "../status/report.ts";
import { stdoutScreen } from "../status/terminal.ts";
import { FLEET_FLAGS, JSON_FLAG, REF } from "./command.ts";
import { anyTerminal, locate, onTheirHosts, runThere } from "./fleet.ts";
import { print } from "./output.ts";

export const show = defineCommand({
  meta: {
    name: "show",
    description: "Show one Command: stages, usage, logs, what is left",
    examples: ["thirdshift show acme/widgets#7", "thirdshift show 7 --json"],
  },
  args: { ref: REF, json: JSON_FLAG, ...FLEET_FLAGS },
  async run({ args }) {
    const { ref, json } = args;
    return onTheirHosts(
      await locate([ref], args, loadSettings()),
      (commands) => commands.every((stored) => printOne(stored, json)),
      (host, ids) => runThere(host, ["show", json && "--json", ...ids], json ? undefined : anyTerminal()),
    );
  },
});

function printOne(stored: StoredCommand, json = false): boolean {
  for (const command of describe([stored])) {
    print(json ? safeJson(command) : detailLines(command, commandLogPath(stored), stdoutScreen()));
  }
  return true;
}
