import { existsSync } from "node:fs";
import { basename } from "node:path";
import { Failure } from "../base/errors.ts";
import { oneLine, plainText } from "../base/text.ts";
import { loadSettings } from "../config/settings.ts";
import { commandLogPath, launchesPath } from "../record/layout.ts";
import type { StoredCommand } from "../record/reader.ts";
import { looksAt, Tail } from "../status/follow.ts";
import type { Command } from "../status/schema.ts";
import { stdoutScreen } from "../status/terminal.ts";
import { defineCommand, REF } from "./command.ts";
import { complain, write } from "./output.ts";
import { findCommand } from "./refs.ts";

type Printer = (chunk: Buffer) => void;

export const logs = defineCommand({
  description: "Print a Command's log, or what its agent did",
  operands: { name: "ref", description: REF, least: 1, most: 1 },
  flags: {
    follow: { type: "boolean", alias: "f", description: "Go on until the Command ends" },
    session: { type: "boolean", description: "The agent's work, rendered for reading" },
    raw: { type: "boolean", description: "The agent's work as the Harness's own event stream" },
  },
  examples: [
    "thirdshift logs acme/widgets#7",
    "thirdshift logs 7 --session --follow",
    "thirdshift logs 7 --session --raw",
  ],
  async run([ref = ""], { follow, raw, session = raw }) {
    const stored = findCommand(ref, loadSettings());
    const open = new Map<string, { tail: Tail; print: Printer }>();
    let lastState = "live";
    let neededNoSession = false;

    for await (const command of looksAt(stored)) {
      const paths = session ? sessionLogs(stored, command) : [commandLogPath(stored)];
      for (const path of paths.filter((one) => existsSync(one))) {
        const log = open.get(path) ?? {
          tail: new Tail(path),
          print: session && !raw ? await transcript(command, path) : verbatim(),
        };
        open.set(path, log);
        for (const chunk of log.tail.read()) log.print(chunk);
        // A launch may have begun, and said nothing yet.
        if (session && !raw) log.print(Buffer.alloc(0));
      }
      neededNoSession = command.state === "ended" && command.sessions?.length === 0;
      if (!follow || command.state === "ended") break;
      if (command.state === "died" && lastState !== "died") {
        complain("The Command has died. Waiting for: thirdshift restore");
      }
      lastState = command.state;
    }
    if (session && neededNoSession)
      complain(`${stored.id} started no Session. List earlier Commands with: thirdshift status --all`);
    if (open.size > 0 || (session && neededNoSession)) return true;
    throw new Failure(`${stored.id} has no ${session ? "Session" : "Command"} log in ${stored.shelf.records}.`);
  },
});

/** Beside the record first, so that they are found after the logs directory has moved. */
function sessionLogs({ shelf }: StoredCommand, { stages, session_log }: Command): string[] {
  const recorded = new Set([...stages.map((stage) => stage.session_log), session_log].filter((path) => path !== null));
  return [...recorded].map((path) => {
    const beside = `${shelf.records}/${basename(path)}`;
    return existsSync(beside) ? beside : path;
  });
}

/** With its reader gone, there is nothing left for this command to do. */
function emit(data: string | Uint8Array): void {
  if (!write(data)) process.exit(0);
}

/** Byte for byte in a pipe. A terminal gets no control characters. */
function verbatim(): Printer {
  if (stdoutScreen().width === undefined) return emit;
  const decoder = new TextDecoder();
  return (chunk) => emit(plainText(decoder.decode(chunk, { stream: true })));
}

async function transcript({ harness }: Command, path: string): Promise<Printer> {
  const { transcriptWriter, Launches, headingOf } = await import("../harness/transcript.ts");
  const writer = transcriptWriter(harness, emit);
  write(`\n${stdoutScreen().paint("bold", `── ${oneLine(basename(path, ".jsonl"))} ──`)}\n`);
  const launches = new Launches(launchesPath(path));
  let offset = 0;
  return (chunk) => {
    let from = 0;
    for (const launch of launches.upTo(offset + chunk.length)) {
      const at = Math.max(from, launch.offset - offset);
      writer.push(chunk.subarray(from, at));
      emit(headingOf(launch));
      from = at;
    }
    writer.push(chunk.subarray(from));
    offset += chunk.length;
  };
}
