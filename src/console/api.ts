// Each route runs one of thirdshift's own commands, so the page can show and do nothing that they can't.

import { DAY, MINUTE, timestamp } from "../base/time.ts";
import { type ExecResult, exec } from "../proc/exec.ts";
import { selfCommand } from "../proc/self.ts";
import { parseSince } from "../status/since.ts";

const DEADLINE = 5 * MINUTE;
const MOST_RUNS = "500";
const TAIL_KB = "400";
const RUN_ROUTE = /^\/api\/runs\/(\d+-[\w-]+)(?:\/(\w+))?$/;

interface Call {
  args: string[];
  input?: string;
  /** Its stdout is the answer, whatever its exit code. */
  isReport?: boolean;
}

export function refusal(status: number, error: string): Response {
  return Response.json({ error }, { status });
}

export class Api {
  /** Several tabs share a reading that is under way. */
  #readings = new Map<string, Promise<ExecResult>>();

  constructor(private readonly hosts: string[]) {}

  async answer(request: Request): Promise<Response> {
    const url = new URL(request.url);
    const host = url.searchParams.get("host");
    if (host !== null && !this.hosts.includes(host))
      return refusal(404, `This Console doesn't watch ${host}. Start one that does, with --host or --fleet.`);
    const call = await this.#callFor(request, url);
    if (!call) return refusal(404, "There is no such thing here.");
    const { code, stdout, stderr } = await (request.method === "GET" ? this.#read(call) : this.#act(call));
    const said = stderr.trim().replace(/^thirdshift: /gm, "");
    if (call.isReport && stdout) return new Response(stdout, { headers: { "content-type": "application/json" } });
    return code === 0 ? Response.json({ output: stdout, said }) : refusal(422, said || stdout || "It did not finish.");
  }

  async #callFor(request: Request, { pathname, searchParams }: URL): Promise<Call | undefined> {
    const [, id, part = "show"] = RUN_ROUTE.exec(pathname) ?? [];
    const [host, since] = [searchParams.get("host"), searchParams.get("since") ?? "24h"];
    const hosts = (id && host ? [host] : this.hosts).map((one) => `--host=${one}`);
    const report = (...args: string[]): Call => ({ args: [...args, "--json", ...hosts], isReport: true });

    switch (`${request.method} ${id ? part : pathname}`) {
      case "GET /api/status":
        return report("status");
      case "GET /api/night":
        return report("status", "--all", `--since=${withRunsUnderWay(since)}`, "--limit", MOST_RUNS);
      case "GET /api/inbox":
        return report("inbox", `--since=${since}`);
      case "GET show":
        return report("show", `${id}`);
      case "GET work":
        return { args: ["logs", `${id}`, "--session", "--tail", TAIL_KB, ...hosts] };
      case "GET log":
        return { args: ["logs", `${id}`, "--tail", TAIL_KB, ...hosts] };
      case "POST tell":
        return { args: ["tell", ...hosts, `${id}`, "-"], input: await request.text() };
      case "POST stop":
      case "POST restore":
        return { args: [part, `${id}`, ...hosts] };
      default:
        return undefined;
    }
  }

  #read(call: Call): Promise<ExecResult> {
    const [key, readings] = [JSON.stringify(call.args), this.#readings];
    return readings.getOrInsertComputed(key, () => runSelf(call).finally(() => readings.delete(key)));
  }

  async #act(call: Call): Promise<ExecResult> {
    const result = await runSelf(call);
    // Those under way began before it.
    this.#readings = new Map();
    return result;
  }
}

/** A Run that began the day before may have ended in the period. */
function withRunsUnderWay(since: string): string {
  const from = parseSince(since);
  return from === undefined ? since : timestamp(from - DAY);
}

function runSelf({ args, input }: Call): Promise<ExecResult> {
  return exec(selfCommand(...args), { input, timeout: DEADLINE });
}
