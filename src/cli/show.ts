import { safeJson } from "../base/text.ts";
import { loadSettings } from "../config/settings.ts";
import { commandLogPath } from "../record/layout.ts";
import { detailLines } from "../status/detail.ts";
import { describe } from "../status/report.ts";
import { stdoutScreen } from "../status/terminal.ts";
import { defineCommand, JSON_FLAG, REF } from "./command.ts";
import { print } from "./output.ts";
import { findCommand } from "./refs.ts";

export const show = defineCommand({
  description: "Show one Command: stages, usage, logs, what is left",
  operands: { name: "ref", description: REF, least: 1, most: 1 },
  flags: { json: JSON_FLAG },
  examples: ["thirdshift show acme/widgets#7", "thirdshift show 7 --json"],
  run([ref = ""], { json }) {
    const stored = findCommand(ref, loadSettings());
    for (const command of describe([stored])) {
      print(json ? safeJson(command) : detailLines(command, commandLogPath(stored), stdoutScreen()));
    }
    return true;
  },
});
