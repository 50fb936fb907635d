import { Failure, UsageError } from "../base/errors.ts";
import { loadSettings } from "../config/settings.ts";
import { sendMessage } from "../host/messages.ts";
import { LONGEST_MESSAGE } from "../ledger/mailbox.ts";
import { issueLabel } from "../record/schema.ts";
import { defineCommand, REF } from "./command.ts";
import { complain, print, warn } from "./output.ts";
import { findCommand } from "./refs.ts";

export const tell = defineCommand({
  description: "Give an agent a message, or an answer",
  operands: { name: "ref", description: REF, least: 1, most: 1 },
  rest: { name: "message", description: "What to say; - reads it from stdin" },
  flags: {},
  examples: ['thirdshift tell acme/widgets#7 "Use the existing retry helper"', "thirdshift tell 7 - < notes.md"],
  async run([ref = "", ...words]) {
    const settings = loadSettings();
    const found = findCommand(ref, settings);
    const text = await messageIn(words);
    const { command } = await sendMessage(found, { kind: "tell", text }, { settings, warn });
    complain(
      `The agent of ${issueLabel(command.record)} gets the message. Follow it with: thirdshift logs --follow ${command.id}`,
    );
    print(command.id);
    return true;
  },
});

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
