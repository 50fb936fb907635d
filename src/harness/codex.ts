import { homedir } from "node:os";
import { join } from "node:path";
import { field, list, number, parseJson, text } from "../base/json.ts";
import { DAY, MINUTE } from "../base/time.ts";
import {
  type Adapter,
  flag,
  type HarnessEvent,
  kindOfStatus,
  type Launch,
  permissionFlags,
  type SettingsFilter,
  type Table,
  type Trouble,
  unlessAmong,
} from "./adapter.ts";

/** Every Model in the catalogue takes these, so the CLI needn't be asked. */
const COMMON_EFFORTS = ["low", "medium", "high", "xhigh"];
const ANY_EFFORT = ["none", "minimal", ...COMMON_EFFORTS, "max", "ultra"];
const OWN_NAMES = ["THREAD_ID", "SESSION_ID", "TOOL_CALL_ID", "CI", "VERSION", "SANDBOX", "SANDBOX_NETWORK_DISABLED"];

export const codex: Adapter = {
  name: "codex",
  givesCost: false,
  install: "npm install -g @openai/codex",
  login: "run `codex login`, or set CODEX_API_KEY",
  identityVariables: [...OWN_NAMES, "MANAGED_BY_NPM", "MANAGED_PACKAGE_ROOT"].map((name) => `CODEX_${name}`),
  settingsVariables: ["CODEX_HOME", "OPENAI_BASE_URL"],
  keyVariables: () => ["CODEX_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL"],
  permissionArgs({ workspace, isConfined }) {
    // Its own sandbox would make the caches read-only.
    if (isConfined) return ["-s", "danger-full-access", "-c", 'approval_policy="never"'];
    // That keeps .git read-only, and the network shut, unless told otherwise.
    return [
      ...["-s", "workspace-write", "--add-dir", `${workspace}/.git`],
      ...["-c", "sandbox_workspace_write.network_access=true", "-c", 'approval_policy="never"'],
    ];
  },
  folders: (env) => [
    {
      path: env.CODEX_HOME || join(homedir(), ".codex"),
      copied: {
        "AGENTS.md": null,
        "hooks.json": null,
        "config.toml": editConfig,
        ".env": (all, keep) => keep.variables(all),
      },
      shown: ["rules", "skills", "prompts"],
      kept: "sessions",
      login: "auth.json",
    },
    { path: join(homedir(), ".agents"), shown: ["skills"] },
  ],
  args: (launch) => ["exec", "--json", ...flagsOf(launch), "-"],
  interactiveArgs: flagsOf,

  async refuseEffort(effort, model, ask) {
    if (COMMON_EFFORTS.includes(effort)) return undefined;
    const catalogue = model ? list(parseJson(await ask(["debug", "models", "--bundled"])), "models") : [];
    const entry = catalogue.find((one) => text(one, "slug") === model);
    const levels = list(entry, "supported_reasoning_levels").map((level) => text(level, "effort"));
    return unlessAmong(effort, entry ? levels : ANY_EFFORT);
  },

  // Most `error` events and items are retries and warnings: they appear in successful turns too.
  events(line) {
    const item = field(line, "item");
    switch (text(line, "type")) {
      case "thread.started":
        return [{ type: "conversation", id: text(line, "thread_id") }];
      case "turn.started":
        return [{ type: "turn" }];
      case "item.started":
        return toolCall(item);
      case "item.completed":
        return text(item, "type") === "agent_message" ? [{ type: "said", text: text(item, "text") }] : toolResult(item);
      case "turn.completed":
        return [usageOf(line), { type: "finished", text: "", killsTools: true }];
      case "error":
        // It says this for ever, and never fails the turn.
        if (!text(line, "message").startsWith("Reconnecting... waiting for network")) return [];
        return [{ type: "failed", trouble: { kind: "overload", message: text(line, "message") } }];
      case "turn.failed":
        return [{ type: "failed", trouble: troubleIn(text(line, "error.message")) }];
      default:
        return [];
    }
  },

  explainExit: ({ stderr }, failed) =>
    !failed && /^Error: .*no rollout found/m.test(stderr) ? { kind: "no conversation", message: stderr } : undefined,
};

function flagsOf(launch: Launch): string[] {
  return [
    ...["-C", launch.workspace],
    ...permissionFlags(codex, launch),
    ...flag("-m", launch.model),
    ...flag("-c", launch.effort && `model_reasoning_effort="${launch.effort}"`),
    ...flag("resume", launch.conversation),
  ];
}

function editConfig({ notify, projects, ...config }: Table, keep: SettingsFilter): Table {
  for (const provider of Object.values(config.model_providers ?? {})) {
    const headers = Object.values(field(provider, "env_http_headers") ?? {});
    for (const name of [text(provider, "env_key"), ...headers]) keep.needs(String(name));
  }
  keep.reads(text(config, "model_instructions_file"));
  const profiles = Object.entries(config.profiles ?? {}).map(([name, profile]) => [name, editConfig(profile, keep)]);
  const policy = config.shell_environment_policy;
  return {
    ...config,
    ...(config.mcp_servers ? { mcp_servers: keep.servers(config.mcp_servers) } : {}),
    ...(config.profiles ? { profiles: Object.fromEntries(profiles) } : {}),
    ...(policy ? { shell_environment_policy: { ...policy, set: keep.variables(field(policy, "set")) } } : {}),
  };
}

function toolCall(item: unknown): HarnessEvent[] {
  const command = text(item, "command").replace(/^\S*\/\w*sh -l?c (["']?)(.*)\1$/s, "$2");
  const changed = list(item, "changes").map((change) => text(change, "path"));
  const description = new Map([
    ["command_execution", `$ ${command}`],
    ["file_change", `Edit ${changed.join(", ")}`],
    ["mcp_tool_call", text(item, "tool")],
    ["web_search", `Search ${text(item, "query")}`],
  ]).get(text(item, "type"));
  return description === undefined ? [] : [{ type: "tool", id: text(item, "id"), text: description }];
}

function toolResult(item: unknown): HarnessEvent[] {
  const call = toolCall(item);
  if (call.length === 0) return [];
  const status = text(item, "status");
  const output = text(item, "aggregated_output");
  // Some items are only ever reported as completed.
  const events: HarnessEvent[] = [
    ...call,
    { type: "tool done", id: text(item, "id"), ok: status !== "failed", output },
  ];
  return status === "declined" ? [...events, { type: "denied", what: "a command" }] : events;
}

function usageOf(line: unknown): HarnessEvent {
  const cached = number(line, "usage.cached_input_tokens");
  const usage = {
    input_tokens: number(line, "usage.input_tokens") - cached,
    cached_tokens: cached,
    output_tokens: number(line, "usage.output_tokens"),
  };
  return { type: "usage", usage, runningTotal: true };
}

/** Codex has only prose for failures, but this field is its own: neither the agent nor the issue writes it. */
function troubleIn(message: string): Trouble {
  if (/^You.ve hit your usage limit/.test(message)) return { kind: "usage limit", message, resetsAt: resetIn(message) };
  if (/^rate limit exceeded/i.test(message)) return { kind: "usage limit", message };
  if (/your prompt was flagged|^This \w+ was flagged/.test(message)) return { kind: "refusal", message };
  const status = /^(?:unexpected status|exceeded retry limit, last status:) (\d{3})/.exec(message)?.[1];
  if (status) return { kind: kindOfStatus(Number(status)), message };
  if (/high demand|at capacity|^stream disconnected/.test(message)) return { kind: "overload", message };
  if (/model.*(does not exist|not supported|not found)/i.test(message)) return { kind: "model", message };
  if (/^Quota exceeded|^You(r workspace is|.re) out of credits|^You hit your spend cap/.test(message))
    return { kind: "billing", message };
  if (/^Missing environment variable|(log|sign) in again/.test(message)) return { kind: "login", message };
  return { kind: "other", message };
}

/** "try again at 8:38 AM", or "at Jan 9th, 2027 8:38 AM", in local time and without the seconds. */
export function resetIn(message: string, now: Date = new Date()): number | undefined {
  const [, day, time] = /try again at (?:(\w+ \d+\w\w, \d{4}) )?(\d+:\d\d [AP]M)/i.exec(message) ?? [];
  const at = Date.parse(`${day?.replace(/\w\w,/, ",") ?? now.toDateString()} ${time}`) + MINUTE;
  if (!time || Number.isNaN(at)) return undefined;
  // With no date, a time long past is tomorrow's; one just past is only a slow clock.
  return !day && at < now.getTime() - 10 * MINUTE ? at + DAY : at;
}
