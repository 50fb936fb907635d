import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { field, list, number, parseJson, text } from "../base/json.ts";
import { SECOND } from "../base/time.ts";
import type { Environment } from "../proc/self.ts";
import {
  type Adapter,
  describeTool,
  flag,
  type HarnessEvent,
  type HarnessFolder,
  kindOfStatus,
  permissionFlags,
  type SettingsFilter,
  type Table,
  type Trouble,
  unlessAmong,
} from "./adapter.ts";

const STEP = "step";
const PROVIDERS = "OPENCODE ANTHROPIC OPENAI GEMINI OPENROUTER AZURE GROQ XAI DEEPSEEK MISTRAL TOGETHER CEREBRAS".split(
  " ",
);

export const opencode: Adapter = {
  name: "opencode",
  givesCost: true,
  install: "npm install -g opencode-ai",
  login: "run `opencode auth login`",
  identityVariables: ["OPENCODE", "OPENCODE_PID", "AGENT"],
  settingsVariables: ["OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "OPENCODE_DISABLE_MODELS_FETCH"],
  keyVariables: () => [
    ...PROVIDERS.map((provider) => `${provider}_API_KEY`),
    ...["GOOGLE_GENERATIVE_AI_API_KEY", "AWS_BEARER_TOKEN_BEDROCK"],
  ],
  permissionArgs: ({ isConfined }) => (isConfined ? ["--auto"] : []),
  folders,
  args: (launch) => [
    // Without --dir it trusts an inherited PWD, and hangs when it resumes.
    ...["run", "--format", "json", "--dir", launch.workspace, "--print-logs", "--log-level", "ERROR"],
    ...permissionFlags(opencode, launch),
    ...flag("-m", launch.model),
    ...flag("--variant", launch.effort),
    ...flag("--session", launch.conversation),
  ],
  // Left to ask about a path outside the Workspace, it would end its turn there, with exit 0. Denied, it carries on.
  environment({ permissionArgs, isConfined, given }) {
    if (isConfined || permissionArgs || process.env.OPENCODE_PERMISSION) return {};
    const external_directory = given ? { "*": "deny", [`${given}/*`]: "allow" } : "deny";
    return { OPENCODE_PERMISSION: JSON.stringify({ external_directory }) };
  },

  async refuseEffort(effort, model, ask) {
    if (!model) return [];
    const listing = `\n${await ask(["models", model.replace(/\/.*/, ""), "--verbose"])}`;
    const entry = listing.split(`\n${model}\n`)[1]?.split("\n}")[0];
    // A Model that isn't listed is the real fault, and the Session will say so.
    if (entry === undefined) return undefined;
    return unlessAmong(effort, Object.keys(field(parseJson(`${entry}}`), "variants") ?? {}));
  },

  events: (line) => [{ type: "conversation", id: text(line, "sessionID") }, ...eventsOf(line, field(line, "part"))],

  explainExit({ stderr, silent }, failed) {
    if (silent) {
      // Asked by the provider to come back in hours, it logs that one error and waits without a word.
      const refusal = /message="stream error".* error\.error="(.*)"\s*$/.exec(stderr)?.[1];
      return refusal === undefined ? undefined : { kind: "usage limit", message: refusal };
    }
    if (failed?.kind === "other" && /ModelNotFoundError/.test(stderr)) {
      return { kind: "model", message: "no such model" };
    }
    const lost = !failed && /Session not found/.test(stderr);
    return lost ? { kind: "no conversation", message: "Session not found" } : undefined;
  },
};

function folders(env: Environment): HarnessFolder[] {
  const usual = (variable: string, folder: string): Pick<HarnessFolder, "path" | "inside"> => ({
    path: join(env[variable] || join(homedir(), folder), "opencode"),
    inside: join(homedir(), folder, "opencode"),
  });
  const settings = {
    copied: {
      "AGENTS.md": null,
      "package.json": null,
      "opencode.json": editConfig,
      "opencode.jsonc": editConfig,
      "config.json": editConfig,
    },
    shown: ["agent", "command", "skill", "plugin", "tool"].flatMap((name) => [name, `${name}s`]).concat("node_modules"),
  };
  const named = env.OPENCODE_CONFIG;
  return [
    { ...usual("XDG_CONFIG_HOME", ".config"), ...settings },
    ...(env.OPENCODE_CONFIG_DIR ? [{ path: env.OPENCODE_CONFIG_DIR, ...settings }] : []),
    ...(named ? [namedConfig(named)] : []),
    {
      ...usual("XDG_DATA_HOME", ".local/share"),
      kept: "conversations",
      login: "auth.json",
      environment: ({ inside }) => ({ OPENCODE_DB: join(inside, "conversations/opencode.db") }),
    },
    { path: join(homedir(), ".agents"), shown: ["skills"] },
  ];
}

function namedConfig(path: string): HarnessFolder {
  return {
    path: dirname(path),
    inside: join(homedir(), ".config/opencode-named"),
    copied: { [basename(path)]: editConfig },
    environment: ({ inside }) => ({ OPENCODE_CONFIG: join(inside, basename(path)) }),
  };
}

function editConfig(config: Table, keep: SettingsFilter): Table {
  for (const [, name = ""] of JSON.stringify(config.provider ?? {}).matchAll(/\{env:(\w+)\}/g)) keep.needs(name);
  for (const [, path = ""] of JSON.stringify([config.provider, config.agent]).matchAll(/\{file:([^}]+)\}/g))
    keep.reads(path);
  for (const path of list(config, "instructions")) keep.reads(String(path));
  return { ...config, mcp: keep.servers(config.mcp) };
}

function eventsOf(line: unknown, part: unknown): HarnessEvent[] {
  switch (text(line, "type")) {
    // A tool call is only reported once it has finished, so any open step may be running one.
    case "step_start":
      return [{ type: "turn" }, { type: "busy", id: STEP }];
    case "text":
      return [{ type: "said", text: text(part, "text") }];
    case "tool_use":
      return toolEvents(part);
    case "step_finish": {
      const events: HarnessEvent[] = [{ type: "idle", id: STEP }, usageOf(part)];
      return text(part, "reason") === "stop" ? [...events, { type: "finished", text: "" }] : events;
    }
    case "error":
      return [
        { type: "idle", id: STEP },
        { type: "failed", trouble: troubleIn(field(line, "error")) },
      ];
    default:
      return [];
  }
}

function toolEvents(part: unknown): HarnessEvent[] {
  const [id, tool, error] = [text(part, "callID"), text(part, "tool"), text(part, "state.error")];
  const events: HarnessEvent[] = [
    { type: "tool", id, text: describeTool(tool, field(part, "state.input")) },
    { type: "tool done", id, ok: !error, output: error || text(part, "state.output") },
  ];
  const denied = /^The user (rejected permission|has specified a rule)/.test(error);
  return denied ? [...events, { type: "denied", what: tool }] : events;
}

function usageOf(part: unknown): HarnessEvent {
  const usage = {
    input_tokens: number(part, "tokens.input") + number(part, "tokens.cache.write"),
    cached_tokens: number(part, "tokens.cache.read"),
    output_tokens: number(part, "tokens.output") + number(part, "tokens.reasoning"),
    cost_usd: number(part, "cost"),
  };
  return { type: "usage", usage, runningTotal: false };
}

function troubleIn(error: unknown): Trouble {
  const message = text(error, "data.message") || text(error, "name");
  if (text(error, "name") === "ProviderAuthError") return { kind: "login", message };
  const status = number(error, "data.statusCode");
  if (status === 0 && field(error, "data.isRetryable") === true) return { kind: "overload", message };
  const wait = Number(text(error, "data.responseHeaders.retry-after"));
  return { kind: kindOfStatus(status), message, resetsAt: wait > 0 ? Date.now() + wait * SECOND : undefined };
}
