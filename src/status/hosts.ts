import { hostname } from "node:os";
import * as v from "valibot";
import { messageOf } from "../base/errors.ts";
import { clip, oneLine, shellQuote } from "../base/text.ts";
import { SECOND, timestamp } from "../base/time.ts";
import { exec } from "../proc/exec.ts";
import { isNarrowed, type Query } from "./report.ts";
import { Report } from "./schema.ts";
import type { Section } from "./table.ts";

const ANSWER_TIMEOUT = 15 * SECOND;
const HOST = /^[\w[][\w.@:%/[\]+-]*$/;

/** The same news twice: merged for JSON, and by host for the text view. */
export interface Answers {
  report: Report;
  sections: Section[];
}

/** Asks all hosts at once through the user's own ssh. One that fails is reported, and hides no other. */
export async function askHosts(hosts: string[], query: Query): Promise<Answers> {
  const answers = await Promise.all(
    hosts.map((host) =>
      askHost(host, query).then(
        (report) => ({ host, report, narrowed: isNarrowed(query) }),
        (error) => ({ host, reason: messageOf(error) }),
      ),
    ),
  );
  const sections = answers.filter((answer) => "report" in answer);
  const unreachable = answers.filter((answer) => "reason" in answer);
  return { report: merge(sections, unreachable), sections };
}

function merge(sections: Section[], unreachable: Report["unreachable"]): Report {
  return {
    version: 1,
    hostname: hostname(),
    commands: sections.flatMap(({ host, report }) => report.commands.map((command) => ({ ...command, host }))),
    unreadable: sections.flatMap(({ host, report }) =>
      report.unreadable.map(({ path, reason }) => ({ path: `${host}:${path}`, reason })),
    ),
    unreachable,
  };
}

async function askHost(host: string, query: Query): Promise<Report> {
  if (!HOST.test(host)) throw new Error("not an ssh destination; write it as host or user@host");
  const options = ["-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=10"];
  const { code, stdout, stderr } = await exec(["ssh", ...options, "--", host, remoteCommand(query)], {
    timeout: ANSWER_TIMEOUT,
  });
  if (code === null) throw new Error(`no answer within ${ANSWER_TIMEOUT / SECOND} s`);
  if (code === 0) return parseAnswer(stdout);
  const said = clip(oneLine(stderr.trim().split("\n").at(-1) ?? ""), 300) || `ssh exited with ${code}`;
  throw new Error(code === 127 ? `${said}; thirdshift must be on its PATH or in ~/.local/bin` : said);
}

/** Through sh, whatever the login shell is, and with the folder that ssh's bare PATH lacks. */
function remoteCommand({ all, repository, since, limit }: Query): string {
  const flags = [
    ...(all ? ["--all"] : []),
    ...(repository ? ["--repo", repository] : []),
    ...(since === undefined ? [] : ["--since", timestamp(since)]),
    ...(limit === undefined ? [] : ["--limit", String(limit)]),
  ];
  const status = ["thirdshift", "status", "--json", ...flags].map(shellQuote).join(" ");
  return `sh -c ${shellQuote(`PATH="$PATH:$HOME/.local/bin"; exec ${status}`)}`;
}

/** A login script may print anything before the report, JSON included, so the last report in the output counts. */
function parseAnswer(output: string): Report {
  const starts = [...output.matchAll(/\{\s*"version"/g)].map((match) => match.index);
  const answer = starts
    .map(
      (start) =>
        Bun.JSONL.parseChunk(output.slice(start, output.lastIndexOf("}") + 1)).values[0] as
          | { version: number }
          | undefined,
    )
    .findLast((value) => value && ("commands" in value || value.version > 1));
  if (!answer) throw new Error("its answer holds no status report");
  if (answer.version !== 1) throw new Error(`it reports in version ${answer.version}; upgrade thirdshift here`);
  const parsed = v.safeParse(Report, answer);
  if (parsed.success) return parsed.output;
  throw new Error(`its report is not understood at ${v.getDotPath(parsed.issues[0])}; run one version on both hosts`);
}
