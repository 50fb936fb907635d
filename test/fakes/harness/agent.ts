import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { processesWith, until } from "../../support/until.ts";

/** What the fake does, in order. It ends with a successful result unless a step ends it first. */
export type Step =
  /** A shell tool call. `$AGENT_DIR` is a folder outside the Workspace. */
  | { sh: string }
  | { say: string }
  /** The Handover to end with, in place of `done`. With a null it forgets to give one. */
  | { handover: object | null }
  /** Waits, with no tool running, until the test opens the gate. */
  | { gate: string }
  | { emit: object | object[] }
  /** A shell command whose output goes straight into the stream. */
  | { print: string }
  /** Goes on under a new conversation id. */
  | { fork: string }
  /** Gives its result without exiting. */
  | { finish: true }
  | { fail: "login" | "model" | "limit" | "overload"; resetsIn?: number }
  /** Refreshes its stored login at this address, if that still has the `expired` token. */
  | { refresh: { url: string; expired: string } }
  /** Fails before its stream begins. */
  | { stderr: string }
  | { signal: string };

export const COMMIT = { sh: "echo work >> work.txt && git add -A && git commit -qm Work" };

/** The test's handle on the fake Harnesses. */
export class FakeAgent {
  #scripts = {};

  constructor(public folder: string) {
    mkdirSync(folder);
  }

  shim(name) {
    return `AGENT_LAUNCH='${this.folder}' exec '${process.execPath}' --no-env-file '${join(import.meta.dir, "main.ts")}' ${name} '${this.folder}' "$@"`;
  }

  /** One list of steps for each launch of an issue. After them, and for a null, it does the sensible thing. */
  script(...launches: (Step[] | null)[]) {
    this.set({ any: launches });
  }

  /** Also takes scripts by issue number, `work` (the command that implements an issue), `crashAt` and `killSwitch`. */
  set(fields) {
    writeFileSync(join(this.folder, "scripts.json"), JSON.stringify(Object.assign(this.#scripts, fields)));
  }

  launches(issue = 7) {
    return this.lines(`launches-${issue}.jsonl`).map((line) => JSON.parse(line));
  }

  /** One id for each tool call so far. */
  tools() {
    return this.lines("tools");
  }

  runningTools() {
    return this.tools().filter((call) => processesWith(`AGENT_TOOL=${call}`).length > 0);
  }

  /** The pids of the Harnesses that are running, and of all that they have started. */
  processes() {
    return processesWith(`AGENT_LAUNCH=${this.folder}`);
  }

  reaches(gate, issue = 7) {
    return until(() => existsSync(join(this.folder, `at-${gate}-${issue}`)));
  }

  open(gate) {
    writeFileSync(join(this.folder, `open-${gate}`), "");
  }

  forget(conversation) {
    rmSync(join(this.folder, `conversation-${conversation}`));
  }

  lines(name) {
    const path = join(this.folder, name);
    return existsSync(path) ? readFileSync(path, "utf8").split("\n").filter(Boolean) : [];
  }
}
