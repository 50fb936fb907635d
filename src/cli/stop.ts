import { existsSync } from "node:fs";
import { oneLine } from "../base/text.ts";
import { loadSettings } from "../config/settings.ts";
import { stopCommand } from "../host/stop.ts";
import { issueLabel } from "../record/schema.ts";
import { defineCommand, REF } from "./command.ts";
import { complain, warn } from "./output.ts";
import { findCommand } from "./refs.ts";

export const stop = defineCommand({
  description: "End a Command for good, and keep its work",
  operands: { name: "ref", description: REF, least: 1, most: 1 },
  flags: {},
  examples: ["thirdshift stop acme/widgets#7"],
  async run([ref = ""]) {
    const settings = loadSettings();
    const command = findCommand(ref, settings);
    const record = await stopCommand(command, { settings, warn });
    complain(
      oneLine(`${issueLabel(record)} ${command.record.outcome ? "had already ended" : "has ended"}: ${record.outcome}`),
    );
    if (record.workspace && existsSync(record.workspace)) {
      complain(oneLine(`The Workspace is kept: ${record.workspace}`));
    }
    if (record.next_step) complain(oneLine(`Carry on with: ${record.next_step}`));
    return true;
  },
});
