import { defineCommand } from "citty";
import * as v from "valibot";
import { oneLine, safeJson } from "../base/text.ts";
import { MINUTE } from "../base/time.ts";
import type { Restoration } from "../command/restore/restore.ts";
import { loadSettings, type Settings } from "../config/settings.ts";
import type { Unreadable } from "../record/layout.ts";
import { unreadableError } from "../record/reader.ts";
import { driverless } from "../status/own.ts";
import { askEach, askHost } from "../status/ssh.ts";
import { FLEET_FLAGS, JSON_FLAG, REF } from "./command.ts";
import { locate, type Whereabouts } from "./fleet.ts";
import { complain, print, warn } from "./output.ts";
import { type FleetFlags, hostsOf } from "./values.ts";

const RESTORE_TIMEOUT = 5 * MINUTE;

const text = v.string();
const Restored = v.object({
  version: v.literal(1),
  commands: v.array(
    v.object({ id: text, issue: text, result: text, reason: v.nullable(text), host: v.optional(text) }),
  ),
  unreadable: v.array(v.object({ path: text, reason: text })),
});
type Restored = v.InferOutput<typeof Restored>;

export const restore = defineCommand({
  meta: {
    name: "restore",
    description: "Carry on the Commands that died, in the background",
    examples: ["thirdshift restore", "thirdshift restore --dry-run --fleet", "thirdshift restore acme/widgets#7"],
  },
  args: {
    "ref...": { ...REF, description: "A Command id or an issue. Without one, all that died", required: false },
    "dry-run": { type: "boolean", description: "Only say what would be restored" },
    json: JSON_FLAG,
    ...FLEET_FLAGS,
  },
  async run({ args }) {
    const { _: refs, "dry-run": dryRun = false } = args;
    const [settings, named] = [loadSettings(), refs.length > 0];
    const unreadable: Unreadable[] = [];
    const { here, elsewhere } = named
      ? await locate(refs, args, settings, "to act")
      : allThatDied(args, settings, unreadable);

    // A timer may call this every minute, mostly for nothing, so the driver's side is only loaded when needed.
    const restoreHere = async (): Promise<Restoration[]> =>
      here.length > 0
        ? (await import("../command/restore/restore.ts")).restoreAll(here, { settings, named, dryRun, warn })
        : [];
    const restoreThere = (host: string): Promise<Restored> => {
      const words = ["restore", "--json", ...(dryRun ? ["--dry-run"] : []), ...(elsewhere.get(host) ?? [])];
      return askHost(host, { args: words, schema: Restored, telltale: "commands", timeout: RESTORE_TIMEOUT });
    };
    const [local, { answers, unreachable }] = await Promise.all([
      restoreHere(),
      askEach([...elsewhere.keys()], restoreThere),
    ]);
    const commands = [
      ...local,
      ...answers.flatMap(({ host, answer }) => answer.commands.map((one) => ({ ...one, host }))),
    ];
    unreadable.push(...answers.flatMap(({ answer }) => answer.unreadable));

    for (const one of unreadable) warn(unreadableError(one).message);
    for (const { host, reason } of unreachable) complain(oneLine(`thirdshift: ${host} is unreachable: ${reason}`));
    if (args.json) print(safeJson({ version: 1, commands, unreadable }));
    else if (commands.length === 0 && unreachable.length === 0) print("Nothing to restore.");
    else for (const one of commands) (one.result === "not restored" ? complain : print)(sentenceFor(one));
    return unreachable.length === 0 && commands.every(({ result }) => result !== "not restored");
  },
});

function allThatDied(flags: FleetFlags, settings: Settings, unreadable: Unreadable[]): Whereabouts {
  const hosts = hostsOf(flags, settings);
  return {
    here: hosts.length > 0 ? [] : driverless(settings, unreadable),
    elsewhere: new Map(hosts.map((host) => [host, []])),
  };
}

function sentenceFor({ id, issue, result, reason }: Restored["commands"][number]): string {
  return oneLine(
    `${issue} (${id}): ${result === "running" ? "already running" : result}${reason ? `: ${reason}` : ""}`,
  );
}
