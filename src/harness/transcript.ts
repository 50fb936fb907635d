import * as v from "valibot";
import { Failure } from "../base/errors.ts";
import { readIfPresent } from "../base/files.ts";
import { parseJson } from "../base/json.ts";
import { clip, oneLine, plainText } from "../base/text.ts";
import type { HarnessEvent } from "./adapter.ts";
import { ADAPTERS } from "./adapters.ts";
import { JsonLines } from "./json-lines.ts";
import { Progress } from "./progress.ts";

const OUTPUT_LINES = 6;

const LaunchNote = v.object({
  offset: v.number(),
  at: v.string(),
  conversation: v.nullable(v.string()),
  told: v.string(),
});
type LaunchNote = v.InferOutput<typeof LaunchNote>;

/** The notes beside a Session log, each of which is given once. */
export class Launches {
  #given = 0;
  #size = 0;
  #notes: LaunchNote[] = [];

  constructor(private readonly path: string) {}

  /** Those that begin at or before this byte of the log. */
  upTo(offset: number): LaunchNote[] {
    if (Bun.file(this.path).size !== this.#size) {
      const text = readIfPresent(this.path) ?? "";
      this.#size = Buffer.byteLength(text);
      this.#notes = text
        .split("\n")
        .map(parseJson)
        .filter((note) => v.is(LaunchNote, note));
    }
    const due = this.#notes.slice(this.#given).filter((note) => note.offset <= offset);
    this.#given += due.length;
    return due;
  }
}

export function headingOf({ at, conversation, told }: LaunchNote): string {
  const where = conversation ? `the conversation ${oneLine(conversation)}` : "a new conversation";
  const quoted = plainText(told).trim().replace(/^/gm, "> ").replace(/ +$/gm, "");
  return `\n[launched at ${new Date(at).toTimeString().slice(0, 8)} in ${where}, and told]\n${quoted}\n`;
}

/** Renders a Session log for reading, as its bytes arrive. */
export function transcriptWriter(harness: string, print: (text: string) => void): JsonLines {
  const adapter = Object.values(ADAPTERS).find(({ name }) => name === harness);
  if (!adapter) throw new Failure(`This release can't read the stream of ${harness}. Print it with --raw.`);
  let progress = new Progress();
  let last: HarnessEvent | undefined;
  return new JsonLines((line) => {
    const events = adapter.events(line);
    // One log holds several launches, and a tool that was running when one was killed is not running in the next.
    if (events.some((event) => event.type === "turn")) progress = new Progress();
    for (const event of progress.take(events)) {
      const text = render(event, last);
      if (text === undefined) continue;
      print(last?.type === "said" && last.continues && event.type !== "said" ? `\n${text}` : text);
      last = event;
    }
  });
}

function render(event: HarnessEvent, last: HarnessEvent | undefined): string | undefined {
  switch (event.type) {
    case "said":
      if (!event.continues) return `\n${plainText(event.text).trim()}\n`;
      return (last?.type === "said" ? "" : "\n") + plainText(event.text);
    case "tool":
      return `\n  ${clip(plainText(event.text), 2000).replaceAll("\n", "\n    ")}\n`;
    case "tool done":
      return outputOf(event.output) + (event.ok ? "" : "    (failed)\n");
    case "denied":
      return `  (denied: ${oneLine(event.what)})\n`;
    case "failed":
      return `\n[failed: ${oneLine(event.trouble.message)}]\n`;
    case "finished":
      if (event.text && last?.type !== "said") return `\n${plainText(event.text).trim()}\n\n[finished]\n`;
      return "\n[finished]\n";
    default:
      return undefined;
  }
}

function outputOf(output: string): string {
  const text = plainText(output).trimEnd();
  const lines = text ? text.split("\n") : [];
  const shown = lines.slice(0, OUTPUT_LINES).map((line) => clip(line, 200));
  if (lines.length > shown.length) shown.push(`… and ${lines.length - shown.length} more lines`);
  return shown.map((line) => `    │ ${line}\n`).join("");
}
