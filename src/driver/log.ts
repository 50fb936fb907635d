import { isatty } from "node:tty";
import { type ConsolaInstance, type ConsolaReporter, createConsola, LogLevels } from "consola";
import { oneLine } from "../base/text.ts";
import { formatDuration, SECOND } from "../base/time.ts";

/** A reader that has stopped reading must not cost the driver its memory. The Command log still gets every line. */
const MOST_UNREAD = 1024 * 1024;

const CLEAR_LINE = "\r\x1b[2K";
const MOST_AGENT_LINES = 20_000;

/** All that a Command prints: to stderr while someone listens, and to the Command log once there is one. */
export class CommandLog {
  redact = (text: string): string => text;
  /** What was said before the Command log existed. */
  readonly early: string[] = [];
  readonly #said = new Set<string>();
  #agentLines = 0;
  #append: ((line: string) => void) | undefined;
  readonly #isOnTerminal: boolean;
  readonly #consola: ConsolaInstance;

  constructor(private readonly inForeground: boolean) {
    this.#isOnTerminal = inForeground && isatty(2) && process.env.TERM !== "dumb";
    const terminal = this.#isOnTerminal ? { stdout: process.stderr, stderr: process.stderr } : { reporters: [] };
    // By default it folds repeated lines, and says nothing under NODE_ENV=test.
    this.#consola = createConsola({ ...terminal, level: LogLevels.info, throttle: 0 });
    this.#consola.addReporter(this.#plainReporter());
    // With the terminal or the pipe gone, the Run carries on.
    if (inForeground) for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  }

  keepIn(append: (line: string) => void): void {
    this.#append = append;
    for (const line of this.early.slice()) append(line);
  }

  info(message: string): void {
    this.#say("info", message);
  }

  /** For what begins, and for how it all ended. */
  announce(type: "start" | "success" | "fail", message: string): void {
    this.#say(type, message);
  }

  /** For long work. A terminal gets a line that keeps itself up to date, until it is disposed of. */
  progress(describe: () => string): Disposable {
    const began = performance.now();
    const draw = (): unknown =>
      process.stderr.write(`${CLEAR_LINE}${describe()}, ${formatDuration(performance.now() - began)}`);
    const timer = this.#isOnTerminal ? setInterval(draw, SECOND / 2) : undefined;
    return {
      [Symbol.dispose]: () => {
        clearInterval(timer);
        if (timer) process.stderr.write(CLEAR_LINE);
      },
    };
  }

  once(message: string): void {
    if (!this.#said.has(message)) this.info(message);
    this.#said.add(message);
  }

  /** What an agent does. There may be no end to that, so it has only so much room. */
  agent(message: string): void {
    this.#agentLines += 1;
    if (this.#agentLines <= MOST_AGENT_LINES) this.info(message);
    else this.once(`The agent's steps after the first ${MOST_AGENT_LINES} are left out of this log`);
  }

  warn(message: string): void {
    this.#say("warn", message);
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

  #say(type: "info" | "warn" | "start" | "success" | "fail", message: string): void {
    // Scripts look for `warning:`, so an agent's words must not pass for one.
    const text = oneLine(this.redact(message)).replace(/(warning):/gi, "$1 -");
    if (this.#isOnTerminal) process.stderr.write(CLEAR_LINE);
    this.#consola[type]({ message: type === "warn" ? `warning: ${text}` : text, badge: false });
  }

  /** For the Command log, and for a pipe. */
  #plainReporter(): ConsolaReporter {
    return {
      log: ({ args, date }) => {
        const line = `${date.toTimeString().slice(0, 8)} ${args[0]}\n`;
        if (this.inForeground && !this.#isOnTerminal && process.stderr.writableLength < MOST_UNREAD)
          process.stderr.write(line);
        if (this.#append) this.#append(line);
        else this.early.push(line);
      },
    };
  }
}
