import { type ConsolaInstance, createConsola, LogLevels } from "consola/core";
import { oneLine } from "../base/text.ts";

/** A reader that has stopped reading must not cost the driver its memory. The Command log still gets every line. */
const MOST_UNREAD = 1024 * 1024;

const MOST_AGENT_LINES = 20_000;

/** All that a Command prints: to stderr while someone listens, and to the Command log once there is one. */
export class CommandLog {
  redact = (text: string): string => text;
  /** What was said before the Command log existed. */
  readonly early: string[] = [];
  readonly #said = new Set<string>();
  #agentLines = 0;
  #append: ((line: string) => void) | undefined;
  readonly #consola: ConsolaInstance = createConsola({
    level: LogLevels.info,
    // Its default folds repeated lines.
    throttle: 0,
    reporters: [{ log: ({ type, args, date }) => this.#write(type, String(args[0]), date) }],
  });

  constructor(private readonly inForeground: boolean) {
    // With the terminal or the pipe gone, the Run carries on.
    if (inForeground) for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  }

  keepIn(append: (line: string) => void): void {
    this.#append = append;
    for (const line of this.early.slice()) append(line);
  }

  info(message: string): void {
    this.#consola.info(message);
  }

  once(message: string): void {
    if (!this.#said.has(message)) this.info(message);
    this.#said.add(message);
  }

  /** What an agent does. There may be no end to that, so it has only so much room. */
  agent(message: string): void {
    if (this.#agentLines++ < MOST_AGENT_LINES) this.info(message);
    else this.once(`The agent's steps after the first ${MOST_AGENT_LINES} are left out of this log`);
  }

  warn(message: string): void {
    this.#consola.warn(message);
  }

  warnOnce(message: string): void {
    if (!this.#said.has(message)) this.warn(message);
    this.#said.add(message);
  }

  /** The one line of stdout. */
  result(line: string): void {
    if (this.inForeground) process.stdout.write(`${oneLine(line)}\n`);
    this.#append?.(`${oneLine(line)}\n`);
  }

  #write(type: string, message: string, at: Date): void {
    // Scripts look for `warning:`, so an agent's words must not pass for one.
    const text = oneLine(this.redact(message)).replace(/(warning):/gi, "$1 -");
    const line = `${at.toTimeString().slice(0, 8)} ${type === "warn" ? "warning: " : ""}${text}\n`;
    if (this.inForeground && process.stderr.writableLength < MOST_UNREAD) process.stderr.write(line);
    if (this.#append) this.#append(line);
    else this.early.push(line);
  }
}
