import { homedir } from "node:os";
import { join } from "node:path";
import { field, number, text } from "../base/json.ts";
import {
  type Adapter,
  describeTool,
  flag,
  type HarnessEvent,
  kindOfStatus,
  permissionFlags,
  type Trouble,
} from "./adapter.ts";

const EXIT_NOT_LOGGED_IN = 41;
const EXIT_BAD_INPUT = 42;
/** After an API error it exits with the HTTP status, of which only the low byte survives. */
const API_STATUSES = [401, 403, 404, 429, 500, 502, 503, 504];

export const gemini: Adapter = {
  name: "gemini",
  givesCost: false,
  install: "npm install -g @google/gemini-cli",
  login: "run `gemini` and log in, or set GEMINI_API_KEY",
  identityVariables: ["GEMINI_CLI", "GEMINI_CLI_IN_SHELL", "GEMINI_CLI_NO_RELAUNCH", "GEMINI_CLI_TRUST_WORKSPACE"],
  settingsVariables: [
    "GEMINI_CLI_HOME",
    "GEMINI_MODEL",
    "GOOGLE_GEMINI_BASE_URL",
    "GOOGLE_GENAI_USE_VERTEXAI",
    "GOOGLE_CLOUD_PROJECT",
    "GOOGLE_CLOUD_LOCATION",
    "GOOGLE_APPLICATION_CREDENTIALS",
  ],
  keyVariables: () => ["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL"],
  permissionArgs: ({ isConfined }) =>
    isConfined ? ["--approval-mode", "yolo"] : ["--approval-mode", "auto_edit", "--allowed-tools", "run_shell_command"],
  folders: (env) => [
    {
      path: join(env.GEMINI_CLI_HOME || homedir(), ".gemini"),
      copied: {
        "GEMINI.md": null,
        "google_accounts.json": null,
        "settings.json": (settings, keep) => ({ ...settings, mcpServers: keep.servers(settings.mcpServers) }),
        ".env": (all, keep) => keep.variables(all),
      },
      shown: ["skills", "commands", "policies"],
      kept: "tmp",
      login: "oauth_creds.json",
    },
    { path: join(homedir(), ".agents"), shown: ["skills"] },
  ],
  args: (launch) => [
    ...["-o", "stream-json", "--skip-trust"],
    ...permissionFlags(gemini, launch),
    ...flag("--include-directories", launch.given),
    ...flag("-m", launch.model),
    ...flag("--resume", launch.conversation),
  ],
  refuseEffort: async () => [],

  events(line) {
    const id = text(line, "tool_id");
    switch (text(line, "type")) {
      case "init":
        return [
          { type: "conversation", id: text(line, "session_id") },
          { type: "turn" },
          { type: "model", name: text(line, "model") },
        ];
      case "message":
        if (text(line, "role") !== "assistant") return [];
        return [{ type: "said", text: text(line, "content"), continues: field(line, "delta") === true }];
      case "tool_use":
        return [{ type: "tool", id, text: describeTool(text(line, "tool_name"), field(line, "parameters")) }];
      case "tool_result": {
        const ok = text(line, "status") === "success";
        const done: HarnessEvent = { type: "tool done", id, ok, output: text(line, "output") };
        return text(line, "error.type") === "policy_violation" ? [done, { type: "denied", what: "a tool" }] : [done];
      }
      case "result":
        return resultEvents(line);
      default:
        return [];
    }
  },

  explainExit({ code, stderr }, failed) {
    const kind = troubleKind(code, failed?.message ?? "", stderr);
    return kind && { kind, message: failed?.message ?? stderr };
  },
};

function resultEvents(line: unknown): HarnessEvent[] {
  const cached = number(line, "stats.cached");
  const usage = {
    input_tokens: number(line, "stats.input_tokens") - cached,
    cached_tokens: cached,
    output_tokens: number(line, "stats.output_tokens"),
  };
  // Asked for `auto`, it chooses by itself, and only the statistics tell what.
  const models = Object.entries(field(line, "stats.models") ?? {});
  const [busiest] = models.sort(([, a], [, b]) => number(b, "total_tokens") - number(a, "total_tokens"));
  return [
    { type: "usage", usage, runningTotal: false },
    { type: "model", name: busiest?.[0] ?? "" },
    text(line, "status") === "success"
      ? { type: "finished", text: "" }
      : { type: "failed", trouble: { kind: "other", message: text(line, "error.message") } },
  ];
}

function troubleKind(code: number | null, message: string, stderr: string): Trouble["kind"] | undefined {
  if (code === EXIT_BAD_INPUT && /^Error resuming session/m.test(stderr)) return "no conversation";
  if (code === EXIT_NOT_LOGGED_IN || /^\[API Error: .*API key not valid/s.test(message)) return "login";
  const status = API_STATUSES.find((one) => one % 256 === code);
  if (status) return kindOfStatus(status);
  if (message && (/ ModelNotFoundError: /.test(stderr) || /^\[API Error: .*not found/is.test(message))) return "model";
  if (/^\[API Error: .*(exhausted|quota)/is.test(message)) return "usage limit";
  return /^\[API Error: .*fetch failed/s.test(message) ? "overload" : undefined;
}
