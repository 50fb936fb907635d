import { defineCommand } from "citty";
import { safeJson } from "../base/text.ts";
import { loadSettings } from "../config/settings.ts";
import { inboxOfHosts, localInbox } from "../inbox/gather.ts";
import { inboxLines } from "../inbox/view.ts";
import type { Unreadable } from "../record/layout.ts";
import { unreadableError } from "../record/reader.ts";
import { stdoutScreen } from "../status/terminal.ts";
import { FLEET_FLAGS, JSON_FLAG } from "./command.ts";
import { print, warn } from "./output.ts";
import { hostsOf, sinceFlag } from "./values.ts";

export const inbox = defineCommand({
  meta: {
    name: "inbox",
    description: "List what needs a person, and what landed and cost",
    examples: ["thirdshift inbox", "thirdshift inbox --fleet --since 3d"],
  },
  args: {
    since: { type: "string", valueHint: "T", description: "For the totals: 12h, 3d, 2027-01-02. Default: 24h" },
    json: JSON_FLAG,
    ...FLEET_FLAGS,
  },
  async run({ args }) {
    const [settings, since] = [loadSettings(), sinceFlag(args.since ?? "24h")];
    const hosts = hostsOf(args, settings);
    const unreadable: Unreadable[] = [];
    const report = await (hosts.length > 0 ? inboxOfHosts(hosts, since) : localInbox(settings, since, unreadable));
    for (const one of unreadable) warn(unreadableError(one).message);
    print(args.json ? safeJson(report) : inboxLines(report, stdoutScreen()));
    if (!args.json && hosts.length === 0 && settings.fleet.hosts.length > 0)
      print("That is this host alone. For the fleet: thirdshift inbox --fleet");
    // A request that GitHub has left hanging would keep the process.
    process.exit(report.unreachable.length === 0 ? 0 : 1);
  },
});
