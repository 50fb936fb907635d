import { hostname } from "node:os";
import { timestamp } from "../base/time.ts";
import { isNarrowed, type Query } from "./report.ts";
import { Report } from "./schema.ts";
import { askEach, askHost, type Unreachable } from "./ssh.ts";
import type { Section } from "./table.ts";

/** The same news twice: merged for JSON, and by host for the text view. */
export interface Statuses {
  report: Report;
  sections: Section[];
}

export async function statusOfHosts(hosts: string[], query: Query): Promise<Statuses> {
  const question = { args: ["status", "--json", ...flagsFor(query)], schema: Report, telltale: "commands" };
  const { answers, unreachable } = await askEach(hosts, (host) => askHost(host, question));
  const sections = answers.map(({ host, answer }) => ({ host, report: answer, narrowed: isNarrowed(query) }));
  return { report: merge(sections, unreachable), sections };
}

function merge(sections: Section[], unreachable: Unreachable[]): Report {
  return {
    version: 1,
    hostname: hostname(),
    commands: sections.flatMap(({ host, report }) => report.commands.map((command) => ({ ...command, host }))),
    unreadable: sections.flatMap(({ host, report }) =>
      report.unreadable.map(({ path, reason }) => ({ path: `${host}:${path}`, reason })),
    ),
    unreachable,
    has_inbox: sections.some(({ report }) => report.has_inbox) || undefined,
  };
}

function flagsFor({ all, repository, since, limit }: Query): string[] {
  return [
    ...(all ? ["--all"] : []),
    ...(repository ? ["--repo", repository] : []),
    ...(since === undefined ? [] : ["--since", timestamp(since)]),
    ...(limit === undefined ? [] : ["--limit", String(limit)]),
  ];
}
