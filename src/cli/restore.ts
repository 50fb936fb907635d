import { oneLine, safeJson } from "../base/text.ts";
import type { Restoration } from "../command/restore/restore.ts";
import { isOfThisHome } from "../config/home-id.ts";
import { loadSettings, logsDir, type Settings } from "../config/settings.ts";
import { probe } from "../proc/liveness.ts";
import { allShelves, type Unreadable } from "../record/layout.ts";
import { openCommands } from "../record/open-index.ts";
import { type StoredCommand, unreadableError } from "../record/reader.ts";
import { defineCommand, JSON_FLAG } from "./command.ts";
import { complain, print, warn } from "./output.ts";
import { findCommand } from "./refs.ts";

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

/** One whose state is unknown is a candidate too: the lock decides. */
function driverless(settings: Settings, unreadable: Unreadable[]): StoredCommand[] {
  const open = allShelves(logsDir(settings), unreadable).flatMap((shelf) => openCommands(shelf, unreadable));
  const verdicts = probe(open.map(({ record }) => record));
  return open.filter(({ record }, index) => verdicts[index]?.state !== "live" && isOfThisHome(record));
}

function uniqueById(commands: StoredCommand[]): StoredCommand[] {
  return [...new Map(commands.map((command) => [command.id, command])).values()];
}

function sentenceFor({ id, issue, result, reason }: Restoration): string {
  return oneLine(
    `${issue} (${id}): ${result === "running" ? "already running" : result}${reason ? `: ${reason}` : ""}`,
  );
}
