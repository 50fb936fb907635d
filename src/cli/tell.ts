import { defineCommand } from "citty";
import { Failure, UsageError } from "../base/errors.ts";
import { loadSettings, type Settings } from "../config/settings.ts";
import { sendMessage } from "../host/messages.ts";
import { LONGEST_MESSAGE } from "../ledger/mailbox.ts";
import type { StoredCommand } from "../record/reader.ts";
import { issueLabel } from "../record/schema.ts";
import { FLEET_FLAGS, REF } from "./command.ts";
import { locate, onTheirHosts, runThere } from "./fleet.ts";
import { complain, print, warn } from "./output.ts";

export const tell = defineCommand({
  meta: {
    name: "tell",
    description: "Give an agent a message, or an answer",
    examples: ['thirdshift tell acme/widgets#7 "Use the existing retry helper"', "thirdshift tell 7 - < notes.md"],
  },
  args: {
    ref: REF,
    "message...": { type: "positional", description: "What to say; - reads it from stdin" },
    ...FLEET_FLAGS,
  },
  async run({ args }) {
    const settings = loadSettings();
    const whereabouts = await locate([args.ref], args, settings, "to act");
    const text = await messageIn(args._.slice(1));
    return onTheirHosts(
      whereabouts,
      async ([found]) => found !== undefined && tellHere(found, text, settings),
      (host, ids) => runThere(host, ["tell", ...ids, "-"], text),
    );
  },
});

async function tellHere(found: StoredCommand, text: string, settings: Settings): Promise<boolean> {
  const { id, record } = (await sendMessage(found, { kind: "tell", text }, { settings, warn })).command;
  complain(`The agent of ${issueLabel(record)} gets the message. Follow it with: thirdshift logs --follow ${id}`);
  print(id);
  return true;
}

async function messageIn(words: string[]): Promise<string> {
  const typed = words.join(" ") === "-" ? await readStdin() : words.join(" ");
  const text = typed.replaceAll("\r\n", "\n").trim();
  if (text === "") throw new UsageError("The message is empty. See: thirdshift tell --help");
  if (text.length <= LONGEST_MESSAGE) return text;
  throw new Failure(`The message is past the limit of ${LONGEST_MESSAGE} characters. Put it in the issue instead.`);
}

/** It stops past the limit, since a pipe may have no end. */
async function readStdin(): Promise<string> {
  let text = "";
  for await (const chunk of Bun.stdin.stream().pipeThrough(new TextDecoderStream())) {
    text += chunk;
    if (text.length > 2 * LONGEST_MESSAGE) break;
  }
  return text;
}
