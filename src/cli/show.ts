import { defineCommand } from "citty";
import { safeJson } from "../base/text.ts";
import { loadSettings } from "../config/settings.ts";
import { commandLogPath } from "../record/layout.ts";
import { detailLines } from "../status/detail.ts";
import { askedAs } from "../status/ssh.ts";
import { stdoutScreen } from "../status/terminal.ts";
import { FLEET_FLAGS, JSON_FLAG, REF } from "./command.ts";
import { anyTerminal, locateOne, runThere } from "./fleet.ts";
import { print } from "./output.ts";

export const show = defineCommand({
  meta: {
    name: "show",
    description: "Show one Command: stages, usage, logs, what is left",
    examples: ["thirdshift show acme/widgets#7", "thirdshift show 7 --json"],
  },
  args: { ref: REF, json: JSON_FLAG, ...FLEET_FLAGS },
  async run({ args }) {
    const found = await locateOne(args.ref, args, loadSettings(), "to read");
    const { command } = found;
    if (args.json) print(safeJson(command));
    else if (found.host !== undefined) return runThere(found.host, ["show", command.id], anyTerminal());
    else print(detailLines({ ...command, host: askedAs() }, commandLogPath(found.stored), stdoutScreen()));
    return true;
  },
});
