import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { field, list, number, text } from "../base/json.ts";
import { SECOND } from "../base/time.ts";
import type { Environment } from "../proc/self.ts";
import type { Usage } from "../record/schema.ts";
import { isRoot } from "../sandbox/bwrap.ts";
import {
  type Adapter,
  describeTool,
  flag,
  type HarnessEvent,
  type HarnessFolder,
  kindOfStatus,
  type Launch,
  permissionFlags,
  type Trouble,
  unlessAmong,
} from "./adapter.ts";
import { withoutTokens } from "./manifest.ts";

const OWN_NAMES = [
  "SESSION_ID",
  "CHILD_SESSION",
  "CHILD_NOTES_DIR",
  "ENTRYPOINT",
  "EXECPATH",
  "SESSION_ATTENDED",
  "MESSAGING_SOCKET",
  "MESSAGING_TOKEN",
  "PERSONS_COREDUMP_FILTER",
  "STARTER_READS_FOLDER_SETTINGS",
  "SSE_PORT",
];

const RESTRICTED_MODES = ["default", "plan", "acceptEdits", "dontAsk"];

export const claude: Adapter = {
  name: "claude",
  givesCost: true,
  install: "npm install -g @anthropic-ai/claude-code",
  login: "run `claude` and log in, or set ANTHROPIC_API_KEY",
  // By name: other CLAUDE_CODE_ variables are the user's own settings.
  identityVariables: ["CLAUDECODE", "AI_AGENT", "CLAUDE_PID", "CLAUDE_EFFORT"].concat(
    OWN_NAMES.map((name) => `CLAUDE_CODE_${name}`),
  ),
  settingsVariables: [
    "CLAUDE_CONFIG_DIR",
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_MODEL",
    "CLAUDE_CODE_EFFORT_LEVEL",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "ANTHROPIC_VERTEX_PROJECT_ID",
    "CLOUD_ML_REGION",
  ],
  keyVariables: (env) => [
    ...["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "ANTHROPIC_FOUNDRY_*", "CLAUDE_CODE_*"],
    ...(env.CLAUDE_CODE_USE_BEDROCK ? ["AWS_*"] : []),
  ],
  permissionArgs({ isConfined }) {
    if (!isConfined) return ["--permission-mode", "auto"];
    // As root it refuses to bypass them.
    const tools = ["Bash", "Read", "Edit", "Write", "WebFetch", "WebSearch"];
    return ["--permission-mode", ...(isRoot() ? ["acceptEdits", "--allowedTools", ...tools] : ["bypassPermissions"])];
  },
  folders,
  args: (launch) => [
    "-p",
    "--output-format",
    "stream-json",
    "--verbose",
    ...flag("--max-budget-usd", launch.dollarsLeft?.toFixed(8).replace(/\.?0+$/, "") ?? null),
    ...flagsOf(launch),
  ],
  interactiveArgs: flagsOf,
  // This variable beats the command line.
  environment: ({ effort }) => (effort ? { CLAUDE_CODE_EFFORT_LEVEL: undefined } : {}),
  refuseEffort: async (effort) => unlessAmong(effort, ["low", "medium", "high", "xhigh", "max"]),

  // For an older Model, or where its settings forbid the mode, it falls back to asking, which nobody answers.
  dooms(line, launch) {
    const flags = permissionFlags(claude, launch);
    const asked = flags[flags.lastIndexOf("--permission-mode") + 1] ?? "";
    const hasFallenBack = text(line, "subtype") === "init" && RESTRICTED_MODES.includes(text(line, "permissionMode"));
    if (!hasFallenBack || !["auto", "bypassPermissions"].includes(asked)) return undefined;
    return { kind: "permission", message: `it has left ${asked} mode, which its Model or its settings don't allow` };
  },

  events(line) {
    const events = eventsOf(line);
    // A sub-agent's tool calls are worth showing, but it speaks neither for the Session nor for its conversation.
    if (field(line, "parent_tool_use_id")) return events.filter(({ type }) => type === "tool" || type === "tool done");
    return [{ type: "conversation", id: text(line, "session_id") }, ...events];
  },
};

function flagsOf(launch: Launch): string[] {
  return [
    ...permissionFlags(claude, launch),
    ...mcpFlags(launch),
    ...flag("--add-dir", launch.given),
    ...flag("--model", launch.model),
    ...flag("--effort", launch.effort),
    ...flag("--resume", launch.conversation),
  ];
}

/** Plugins bring servers of their own, unless told not to. */
function mcpFlags({ isConfined, mcpServers }: Launch): string[] {
  if (!isConfined) return [];
  const named = join(process.env.CLAUDE_CONFIG_DIR || homedir(), ".claude.json");
  return [...(mcpServers.length > 0 && existsSync(named) ? ["--mcp-config", named] : []), "--strict-mcp-config"];
}

function folders(env: Environment): HarnessFolder[] {
  const path = env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude");
  return [
    {
      path,
      copied: {
        "CLAUDE.md": null,
        "settings.json": (settings, keep) => {
          keep.reads(
            text(settings, "apiKeyHelper")
              .split(" ")
              .find((word) => /^~?\//.test(word)) ?? "",
          );
          const extraKnownMarketplaces = withoutTokens(settings.extraKnownMarketplaces);
          return { ...settings, extraKnownMarketplaces, env: keep.variables(settings.env) };
        },
      },
      shown: ["skills", "agents", "commands", "rules", "hooks", "output-styles", "plugins"],
      kept: "projects",
      login: ".credentials.json",
      environment: ({ loginFolder }) => ({
        // Its lock on refreshing lies beside the login, and has to be shared too.
        CLAUDE_SECURESTORAGE_CONFIG_DIR: loginFolder,
        // A subscription brings the account's connectors, such as mail, unless told not to.
        ENABLE_CLAUDEAI_MCP_SERVERS: "false",
      }),
    },
    {
      path: env.CLAUDE_CONFIG_DIR || homedir(),
      copied: {
        // `projects` holds the user's other work, with more MCP servers.
        ".claude.json": ({ projects, githubRepoPaths, ...state }, keep) => ({
          ...state,
          mcpServers: keep.servers(state.mcpServers),
          env: state.env && keep.variables(state.env),
        }),
      },
    },
  ];
}

function eventsOf(line: unknown): HarnessEvent[] {
  switch (text(line, "type")) {
    case "system":
      return systemEvents(line);
    case "assistant":
      // An API error is dressed up as a message from the model. The result after it says the same in fields.
      if (field(line, "error")) return [];
      return [
        { type: "estimate", id: text(line, "message.id"), usage: tokensIn(field(line, "message.usage")) },
        ...list(line, "message.content").flatMap(contentEvents),
      ];
    case "user":
      return list(line, "message.content").flatMap(toolResults);
    case "rate_limit_event":
      if (text(line, "rate_limit_info.status") !== "rejected") return [];
      return [{ type: "limit", resetsAt: number(line, "rate_limit_info.resetsAt") * SECOND }];
    case "result":
      return resultEvents(line);
    default:
      return [];
  }
}

function systemEvents(line: unknown): HarnessEvent[] {
  const id = text(line, "task_id");
  switch (text(line, "subtype")) {
    case "init":
      return [{ type: "turn" }, { type: "model", name: text(line, "model") }];
    case "permission_denied":
      return [{ type: "denied", what: text(line, "tool_name") }];
    case "task_started":
      return [{ type: "busy", id }];
    case "task_updated":
      return text(line, "patch.status") === "killed" ? [{ type: "idle", id, cutOff: true }] : [];
    case "task_notification":
      return [{ type: "idle", id, cutOff: text(line, "status") === "stopped" }];
    default:
      return [];
  }
}

function contentEvents(block: unknown): HarnessEvent[] {
  if (text(block, "type") === "text") return [{ type: "said", text: text(block, "text") }];
  if (text(block, "type") !== "tool_use") return [];
  return [{ type: "tool", id: text(block, "id"), text: describeTool(text(block, "name"), field(block, "input")) }];
}

function toolResults(block: unknown): HarnessEvent[] {
  if (text(block, "type") !== "tool_result") return [];
  const output = text(block, "content") || text(block, "content.0.text");
  return [{ type: "tool done", id: text(block, "tool_use_id"), ok: field(block, "is_error") !== true, output }];
}

function tokensIn(usage: unknown): Partial<Usage> {
  return {
    input_tokens: number(usage, "input_tokens") + number(usage, "cache_creation_input_tokens"),
    cached_tokens: number(usage, "cache_read_input_tokens"),
    output_tokens: number(usage, "output_tokens"),
  };
}

/** `usage` leaves out sub-agents, and the request that reached a budget. Older releases have nothing else. */
function tokensOfTurn(result: unknown): Partial<Usage> {
  const models = Object.values(field(result, "model_usage_since_last_result") ?? {});
  if (models.length === 0) return tokensIn(field(result, "usage"));
  const sum = (key: string): number => models.reduce((total, model) => total + number(model, key), 0);
  return {
    input_tokens: sum("inputTokens") + sum("cacheCreationInputTokens"),
    cached_tokens: sum("cacheReadInputTokens"),
    output_tokens: sum("outputTokens"),
  };
}

function resultEvents(line: unknown): HarnessEvent[] {
  const cost = number(line, "total_cost_usd");
  return [
    ...list(line, "permission_denials").map((one): HarnessEvent => ({ type: "denied", what: text(one, "tool_name") })),
    { type: "usage", usage: tokensOfTurn(line), runningTotal: false },
    { type: "usage", usage: cost > 0 ? { cost_usd: cost } : {}, runningTotal: true },
    // `subtype` says success for API failures too.
    field(line, "is_error") === true
      ? {
          type: "failed",
          trouble: troubleIn(line),
        }
      : { type: "finished", text: text(line, "result") },
  ];
}

function troubleIn(result: unknown): Trouble {
  if (list(result, "permission_denials").some((one) => field(one, "auto_mode_unchecked"))) {
    return { kind: "permission", message: "its auto mode can't work behind a gateway" };
  }
  return { kind: troubleKind(result), message: text(result, "errors.0") || text(result, "result") };
}

function troubleKind(result: unknown): Trouble["kind"] {
  if (text(result, "startup_failure_reason") === "resume_target_not_found") return "no conversation";
  if (text(result, "stop_reason") === "refusal") return "refusal";
  if (["error_max_budget_usd", "error_max_turns"].includes(text(result, "subtype"))) return "budget";
  if (text(result, "api_error") === "max_output_tokens") return "too long";
  if (text(result, "api_error") === "no_credential") return "login";
  const status = number(result, "api_error_status");
  if (status === 400 && /^Credit balance|specified [\w ]+ usage limits/.test(text(result, "result"))) return "billing";
  // An API error with no status is a connection that failed.
  return status === 0 && text(result, "terminal_reason") === "api_error" ? "overload" : kindOfStatus(status);
}
