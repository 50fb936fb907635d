import { Failure, UsageError } from "../base/errors.ts";
import { safeJson } from "../base/text.ts";
import { SECOND } from "../base/time.ts";
import { configPath } from "../config/paths.ts";
import { loadSettings, logsDir } from "../config/settings.ts";
import { parseRepository } from "../github/issue-ref.ts";
import type { Answers } from "../status/hosts.ts";
import { isNarrowed, localReport, type Query } from "../status/report.ts";
import { parseSince } from "../status/since.ts";
import { statusLines } from "../status/table.ts";
import { stdoutScreen } from "../status/terminal.ts";
import type { View } from "../status/watch.ts";
import { defineCommand, type Flags, JSON_FLAG, numberFlag } from "./command.ts";
import { print } from "./output.ts";

const flags = {
  json: JSON_FLAG,
  watch: { type: "boolean", description: "Redraw until Ctrl-C" },
  host: { type: "string", valueHint: "HOST", repeats: true, description: "Ask this host over ssh; may be repeated" },
  fleet: { type: "boolean", description: "Ask the hosts in fleet.hosts" },
  all: { type: "boolean", description: "Add ended Commands, newest first" },
  repo: { type: "string", valueHint: "R", description: "Only this repository" },
  since: { type: "string", valueHint: "T", description: "Only those started since: 12h, 3d, 2027-01-02" },
  limit: { type: "string", valueHint: "N", description: "Only the newest N" },
} as const;

export const status = defineCommand({
  description: "Show what is live and what died",
  flags,
  examples: [
    "thirdshift status",
    "thirdshift status --all --since 12h",
    "thirdshift status --json --host build-3 --host build-4",
  ],
  async run(_operands, given) {
    const query = queryOf(given);
    const settings = loadSettings();
    if (given.fleet && settings.fleet.hosts.length === 0) {
      throw new Failure(`There is no fleet. List ssh destinations as fleet.hosts in ${configPath()}.`);
    }
    const hosts = [...new Set([...(given.host ?? []), ...(given.fleet ? settings.fleet.hosts : [])])];

    const look = async (): Promise<{ view: View; complete: boolean }> => {
      const { report, sections } = hosts.length > 0 ? await ask(hosts, query) : here(logsDir(settings), query);
      const view: View = (screen) =>
        given.json ? [safeJson(report)] : statusLines(sections, report.unreachable, screen);
      return { view, complete: report.unreachable.length === 0 };
    };

    if (given.watch) {
      const { watch } = await import("../status/watch.ts");
      const inPlace = !given.json && stdoutScreen().width !== undefined;
      return watch(async () => (await look()).view, hosts.length > 0 || query.all ? 5 * SECOND : SECOND, inPlace);
    }
    const { view, complete } = await look();
    print(view(stdoutScreen()));
    return complete;
  },
});

function here(logs: string, query: Query): Answers {
  const report = localReport(logs, query);
  return { report, sections: [{ report, narrowed: isNarrowed(query) }] };
}

async function ask(hosts: string[], query: Query): Promise<Answers> {
  return (await import("../status/hosts.ts")).askHosts(hosts, query);
}

function queryOf({ all, repo, since, limit }: Flags<typeof flags>): Query {
  const query: Query = { all };
  if (limit) query.limit = numberFlag("limit", limit, "a whole number above 0", (n) => Number.isInteger(n) && n > 0);
  if (since) {
    query.since = parseSince(since);
    if (query.since === undefined) {
      throw new UsageError(`--since must be an age such as 12h or 3d, or a date such as 2027-01-02, not "${since}".`);
    }
  }
  if (repo) {
    query.repository = (/^[\w.-]+$/.test(repo) ? repo : parseRepository(repo)?.repository)?.toLowerCase();
    if (!query.repository) throw new UsageError(`--repo must be a repository such as acme/widgets, not "${repo}".`);
  }
  return query;
}
