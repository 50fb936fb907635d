import { defineCommand } from "citty";
import { oneLine } from "../base/text.ts";
import { SECOND } from "../base/time.ts";
import { loadSettings } from "../config/settings.ts";
import type { StoredCommand } from "../record/reader.ts";
import { issueLabel, succeeded } from "../record/schema.ts";
import { looksAt } from "../status/follow.ts";
import { noteOn, stateOf } from "../status/phrases.ts";
import { FLEET_FLAGS, REF } from "./command.ts";
import { locate, onTheirHosts, runThere } from "./fleet.ts";
import { complain, print, warn } from "./output.ts";
import { numberFlag } from "./values.ts";

export const wait = defineCommand({
  meta: {
    name: "wait",
    description: "Wait for Commands to end, and exit as they did",
    examples: [
      "thirdshift wait acme/widgets#7 acme/widgets#8",
      'thirdshift wait "$(thirdshift 7 --detach)" --timeout 3600',
    ],
  },
  args: {
    "ref...": REF,
    timeout: { type: "string", valueHint: "SECONDS", description: "Give up, with exit code 1, after this long" },
    ...FLEET_FLAGS,
  },
  async run({ args }) {
    const { timeout } = args;
    const seconds = timeout ? numberFlag("timeout", timeout, "a number of seconds", (value) => value >= 0) : Infinity;
    const deadline = performance.now() + seconds * SECOND;
    return onTheirHosts(
      await locate(args._, args, loadSettings(), "to act"),
      (commands) => waitForAll(commands, deadline),
      (host, ids) => runThere(host, ["wait", timeout && `--timeout=${timeout}`, ...ids]),
    );
  },
});

export async function waitForAll(commands: StoredCommand[], deadline = Infinity): Promise<boolean> {
  return (await Promise.all(commands.map((command) => waitFor(command, deadline)))).every(Boolean);
}

/** Prints what the Run itself would have: the pull request on stdout, the rest on stderr. */
async function waitFor(stored: StoredCommand, deadline: number): Promise<boolean> {
  let warned = false;
  for await (const command of looksAt(stored)) {
    if (command.state === "unknown" && !warned) {
      warn(`${issueLabel(command)}: ${command.state_reason}, so its death wouldn't show`);
      warned = true;
    }
    const over = command.state === "ended" || command.state === "died";
    if (!over && performance.now() < deadline) continue;
    const state = over ? (command.outcome ?? stateOf(command).text) : `timed out waiting, at ${stateOf(command).text}`;
    complain(oneLine([issueLabel(command), state, noteOn(command)?.text].filter(Boolean).join(": ")));
    if (command.outcome && command.pull_request) print(oneLine(command.pull_request));
    return succeeded(command.outcome);
  }
  return false;
}
