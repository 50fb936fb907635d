import { existsSync } from "node:fs";
import { basename } from "node:path";
import { defineCommand } from "citty";
import { Failure } from "../base/errors.ts";
import { oneLine, plainText } from "../base/text.ts";
import { loadSettings } from "../config/settings.ts";
import { commandLogPath, launchesPath } from "../record/layout.ts";
import type { StoredCommand } from "../record/reader.ts";
import { looksAt, startsOfTail, Tail } from "../status/follow.ts";
import type { Command } from "../status/schema.ts";
import { stdoutScreen } from "../status/terminal.ts";
import { FLEET_FLAGS, REF } from "./command.ts";
import { anyTerminal, locate, onTheirHosts, runThere } from "./fleet.ts";
import { complain, write } from "./output.ts";
import { numberFlag } from "./values.ts";

type Printer = (chunk: Buffer) => void;

interface Wanted {
  follow?: boolean;
  session?: boolean;
  raw?: boolean;
  /** How many of the last bytes. */
  tail: number;
}

export const logs = defineCommand({
  meta: {
    name: "logs",
    description: "Print a Command's log, or what its agent did",
    examples: [
      "thirdshift logs acme/widgets#7",
      "thirdshift logs 7 --session --follow --tail 100",
      "thirdshift logs 7 --session --raw",
    ],
  },
  args: {
    ref: REF,
    follow: { type: "boolean", alias: "f", description: "Go on until the Command ends" },
    session: { type: "boolean", description: "The agent's work, rendered for reading" },
    raw: { type: "boolean", description: "The agent's work as the Harness's own event stream" },
    tail: { type: "string", valueHint: "KB", description: "Begin this many kilobytes before the end" },
    ...FLEET_FLAGS,
  },
  async run({ args }) {
    const { ref, follow, raw, session = raw } = args;
    const tail = args.tail
      ? numberFlag("tail", args.tail, "a number of kilobytes", (size) => size >= 0) * 1000
      : Infinity;
    const flags = [follow && "--follow", session && "--session", raw && "--raw", args.tail && `--tail=${args.tail}`];
    return onTheirHosts(
      await locate([ref], args, loadSettings(), "to read"),
      async ([stored]) => stored !== undefined && printLogs(stored, { follow, session, raw, tail }),
      (host, ids) => runThere(host, ["logs", ...flags, ...ids], anyTerminal()),
    );
  },
});

async function printLogs(stored: StoredCommand, { follow, session, raw, tail }: Wanted): Promise<boolean> {
  const open = new Map<string, { tail: Tail; print: Printer }>();
  let starts: Map<string, number> | undefined;
  let lastState = "live";
  let neededNoSession = false;

  for await (const command of looksAt(stored)) {
    const paths = (session ? sessionLogs(stored, command) : [commandLogPath(stored)]).filter((one) => existsSync(one));
    starts ??= await startsOfTail(paths, tail);
    for (const path of paths) {
      const start = starts.get(path) ?? 0;
      if (start > 0 && start === Bun.file(path).size && !open.has(path)) continue;
      const log = open.get(path) ?? {
        tail: new Tail(path, start),
        print: session && !raw ? await transcript(command, path, start) : verbatim(),
      };
      open.set(path, log);
      for (const chunk of log.tail.read()) log.print(chunk);
      // A launch may have begun, and said nothing yet.
      if (session && !raw) log.print(Buffer.alloc(0));
    }
    neededNoSession = command.state === "ended" && command.sessions?.length === 0;
    if (!follow || command.state === "ended") break;
    if (command.state === "died" && lastState !== "died")
      complain("The Command has died. Waiting for: thirdshift restore");
    lastState = command.state;
  }
  if (session && neededNoSession)
    complain(`${stored.id} started no Session. List earlier Commands with: thirdshift status --all`);
  if (open.size > 0 || starts?.size || (session && neededNoSession)) return true;
  throw new Failure(`${stored.id} has no ${session ? "Session" : "Command"} log in ${stored.repoLogs.records}.`);
}

/** Beside the record first, so that they are found after the logs directory has moved. */
function sessionLogs({ repoLogs }: StoredCommand, { stages, session_log }: Command): string[] {
  const recorded = new Set([...stages.map((stage) => stage.session_log), session_log].filter((path) => path !== null));
  return [...recorded].map((path) => {
    const beside = `${repoLogs.records}/${basename(path)}`;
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

async function transcript({ harness }: Command, path: string, start: number): Promise<Printer> {
  const { transcriptWriter, Launches, headingOf } = await import("../harness/transcript.ts");
  const writer = transcriptWriter(harness, emit);
  write(`\n${stdoutScreen().paint("bold", `── ${oneLine(basename(path, ".jsonl"))} ──`)}\n`);
  const launches = new Launches(launchesPath(path));
  if (start > 0) launches.upTo(start - 1);
  let offset = start;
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
