// Running thirdshift on another host, through the user's own ssh.

import * as v from "valibot";
import { Failure, messageOf } from "../base/errors.ts";
import { field, number } from "../base/json.ts";
import { clip, oneLine, shellQuote } from "../base/text.ts";
import { SECOND } from "../base/time.ts";
import { exec } from "../proc/exec.ts";

const ANSWER_TIMEOUT = 15 * SECOND;
const HOST = /^[\w[][\w.@:%/[\]+-]*$/;

const ASKED_VARIABLE = "THIRDSHIFT_ASKED_AS";
/** A login script may print anything before this line. */
const BEGINNING = "thirdshift-begins";
const SSH_OPTIONS = ["BatchMode=yes", "ConnectTimeout=10", "ServerAliveInterval=15", "LogLevel=ERROR"];

export type Unreachable = { host: string; reason: string };

/** The name by which another host is asking this one, which must then not ask its own fleet. */
export function askedAs(): string | undefined {
  return process.env[ASKED_VARIABLE];
}

/** Through sh, whatever the login shell is, and with the folder that ssh's bare PATH lacks. Text belongs on stdin. */
export function sshCommand(host: string, args: string[], terminal?: "with a terminal"): string[] {
  if (!HOST.test(host)) throw new Failure("not an ssh destination; write it as host or user@host");
  const options = [terminal ? "-t" : "-T", ...SSH_OPTIONS.flatMap((option) => ["-o", option])];
  const words = ["thirdshift", ...args].map(shellQuote).join(" ");
  const script = `PATH="$PATH:$HOME/.local/bin"; export ${ASKED_VARIABLE}=${shellQuote(host)}; ${terminal ? "" : `echo ${BEGINNING}; `}exec ${words}`;
  return ["ssh", ...options, "--", host, `sh -c ${shellQuote(script)}`];
}

/** What the command itself printed. */
export async function* afterLogin(output: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  let login: Buffer | undefined = Buffer.alloc(0);
  for await (const chunk of output) {
    if (!login) {
      yield chunk;
      continue;
    }
    login = Buffer.concat([login, chunk]);
    const at: number = login.indexOf(`${BEGINNING}\n`);
    if (at < 0) continue;
    yield login.subarray(at + BEGINNING.length + 1);
    login = undefined;
  }
}

/** Asks all at once. One that fails is reported, and hides no other. */
export async function askEach<Answer>(
  hosts: string[],
  ask: (host: string) => Promise<Answer>,
): Promise<{ answers: { host: string; answer: Answer }[]; unreachable: Unreachable[] }> {
  const results = await Promise.all(
    hosts.map((host) =>
      ask(host).then(
        (answer) => ({ host, answer }),
        (error) => ({ host, reason: messageOf(error) }),
      ),
    ),
  );
  return { answers: results.filter((one) => "answer" in one), unreachable: results.filter((one) => "reason" in one) };
}

export interface Question<Report> {
  args: string[];
  schema: v.GenericSchema<unknown, Report>;
  /** A field that the report has, and other JSON hardly will. */
  telltale: string;
  timeout?: number;
}

/** The JSON that a command prints there. */
export async function askHost<Report>(host: string, question: Question<Report>): Promise<Report> {
  const { args, schema, telltale, timeout = ANSWER_TIMEOUT } = question;
  const { code, stdout, stderr } = await exec(sshCommand(host, args), { timeout });
  if (code === null) throw new Failure(`no answer within ${timeout / SECOND} s`);
  const answer = reportIn(stdout, telltale);
  if (!answer && code === 0) throw new Failure(`its answer holds no ${args[0]} report`);
  if (!answer) {
    const said = clip(oneLine(stderr.trim().split("\n").at(-1) ?? ""), 300) || `ssh exited with ${code}`;
    throw new Failure(code === 127 ? `${said}; thirdshift must be on its PATH or in ~/.local/bin` : said);
  }
  if (answer.version !== 1) throw new Failure(`it reports in version ${answer.version}; upgrade thirdshift here`);
  const parsed = v.safeParse(schema, answer);
  if (parsed.success) return parsed.output;
  throw new Failure(`its report is not understood at ${v.getDotPath(parsed.issues[0])}; run one version on both hosts`);
}

/** A login script may print anything before the report, JSON included, so the last report in the output counts. */
function reportIn(output: string, telltale: string): { version: number } | undefined {
  const end = output.lastIndexOf("}") + 1;
  let report: { version: number } | undefined;
  for (let at = output.indexOf("{"); at >= 0;) {
    const { values, read } = Bun.JSONL.parseChunk(output.slice(at, end));
    const isReport = (value: unknown): boolean => field(value, telltale) !== undefined || number(value, "version") > 1;
    report = (values.findLast(isReport) as { version: number } | undefined) ?? report;
    at = output.indexOf("{", at + Math.max(read, 1));
  }
  return report;
}
