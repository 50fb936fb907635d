import { oneLine, safeJson } from "../base/text.ts";
import type { Restoration } from "../command/restore/restore.ts";
import { loadSettings } from "../config/settings.ts";
import type { Unreadable } from "../record/layout.ts";
import { unreadableError } from "../record/reader.ts";
import { driverless } from "../status/own.ts";
import { defineCommand, JSON_FLAG } from "./command.ts";
import { complain, print, warn } from "./output.ts";
import { findCommand, uniqueById } from "./refs.ts";

export const restore = defineCommand({
  description: "Carry on the Commands that died, in the background",
  operands: {
    name: "ref",
    description: "A Command id or an issue. Without one, all that died",
    least: 0,
    most: Infinity,
  },
  flags: { "dry-run": { type: "boolean", description: "Only say what would be restored" }, json: JSON_FLAG },
  examples: ["thirdshift restore", "thirdshift restore --dry-run", "thirdshift restore acme/widgets#7"],
  async run(refs, flags) {
    const settings = loadSettings();
    const named = refs.length > 0;
    const unreadable: Unreadable[] = [];
    const commands = named
      ? uniqueById(refs.map((ref) => findCommand(ref, settings)))
      : driverless(settings, unreadable);
    for (const one of unreadable) warn(unreadableError(one).message);

    // The service calls this every minute, mostly for nothing, so the driver's side is only loaded when needed.
    const options = { settings, named, dryRun: flags["dry-run"] === true, warn };
    const results =
      commands.length > 0 ? await (await import("../command/restore/restore.ts")).restoreAll(commands, options) : [];

    if (flags.json) print(safeJson({ version: 1, commands: results, unreadable }));
    else if (results.length === 0) print("Nothing to restore.");
    else for (const result of results) (result.result === "not restored" ? complain : print)(sentenceFor(result));
    return results.every(({ result }) => result !== "not restored");
  },
});

function sentenceFor({ id, issue, result, reason }: Restoration): string {
  return oneLine(
    `${issue} (${id}): ${result === "running" ? "already running" : result}${reason ? `: ${reason}` : ""}`,
  );
}
