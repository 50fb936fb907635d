import { defineCommand } from "citty";
import { UsageError } from "../base/errors.ts";
import { count, oneLine } from "../base/text.ts";
import { DAY } from "../base/time.ts";
import { loadSettings } from "../config/settings.ts";
import { pruneHome } from "../host/prune/prune.ts";
import { issueLabel } from "../record/schema.ts";
import { print } from "./output.ts";
import { numberFlag } from "./values.ts";

export const prune = defineCommand({
  meta: {
    name: "prune",
    description: "Remove old ended Commands and spent Workspaces",
    examples: ["thirdshift prune --older-than 30 --dry-run", "thirdshift prune --older-than 30"],
  },
  args: {
    "older-than": {
      type: "string",
      valueHint: "DAYS",
      description: "How long ago a Command must have ended (required)",
    },
    "dry-run": { type: "boolean", description: "Only say what would be removed" },
  },
  async run({ args: { "older-than": age, "dry-run": dryRun = false } }) {
    if (!age) throw new UsageError("prune needs --older-than DAYS. See: thirdshift prune --help");
    const days = numberFlag("older-than", age.replace(/ ?d(ays?)?$/i, ""), "a number of days", (value) => value >= 0);
    const { commands, workspaces, kept, failed } = await pruneHome({
      settings: loadSettings(),
      cutoff: Date.now() - days * DAY,
      dryRun,
    });

    const verb = dryRun ? "Would remove" : "Removed";
    const lines = [
      ...commands.map(({ id, record }) => `${verb} ${id} (${issueLabel(record)})`),
      ...workspaces.map((path) => `${verb} ${path}`),
      ...kept.map(({ path, reason }) => `Kept ${path}: ${reason}`),
      ...failed.map(({ path, reason }) => `Could not prune ${path}: ${reason}`),
      `${verb} ${count(commands.length, "Command")} and ${count(workspaces.length, "Workspace")}.`,
    ];
    print(lines.map(oneLine));
    return failed.length === 0;
  },
});
