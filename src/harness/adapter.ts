import { text } from "../base/json.ts";
import type { HarnessName } from "../config/schema.ts";
import type { Environment } from "../proc/self.ts";
import type { Usage } from "../record/schema.ts";

/** One agent CLI: arguments in, events out. Adapters hold no state and start nothing. */
export interface Adapter {
  name: HarnessName;
  install: string;
  login: string;
  /** Whether its stream says what a turn has cost. */
  givesCost: boolean;
  /** Variables by which a parent agent of this kind names itself and its conversation. */
  identityVariables: string[];
  /** Variables that say where the CLI's settings are. They hold no secrets, so a Restore may record them. */
  settingsVariables: string[];
  /** Patterns for the secret variables that the CLI itself needs, such as its model's key. */
  keyVariables(env: Environment): string[];
  /** Unconfined, the most restrictive flags with which the CLI can build, test and commit. Confined, it never asks. */
  permissionArgs(launch: Pick<Launch, "workspace" | "isConfined">): string[];
  /** Where it keeps its files, and which of the user's a confined Session gets. */
  folders(env: Environment): HarnessFolder[];
  /** The arguments of a launch that reads its prompt from stdin. A resume must repeat every flag. */
  args(launch: Launch): string[];
  /** The arguments that open its own interface on the conversation, where `attach` knows them. */
  interactiveArgs?(launch: Launch): string[];
  environment?(launch: Launch): Environment;
  /** The Efforts to choose from if this Model can't take this one, else nothing. `ask` runs the CLI for its output. */
  refuseEffort(effort: string, model: string | null, ask: Ask): Promise<string[] | undefined>;
  /** What one line of the stream means; nothing if it is of a kind that isn't known. */
  events(line: unknown): HarnessEvent[];
  /** For a line which shows that the launch can't do its work, and should be ended at once. */
  dooms?(line: unknown, launch: Launch): Trouble | undefined;
  /** For trouble that only the exit tells. `failed` is what the stream said, if anything. */
  explainExit?(exit: Exit, failed: Trouble | undefined): Trouble | undefined;
}

type Ask = (args: string[]) => Promise<string>;

export interface Launch {
  workspace: string;
  model: string | null;
  effort: string | null;
  isConfined: boolean;
  /** Null for the adapter's own. */
  permissionArgs: string[] | null;
  extraArgs: string[];
  mcpServers: string[];
  /** A folder outside the Workspace that it has to read, if there is one. */
  given: string | null;
  /** For a CLI that can stop itself at a cost. */
  dollarsLeft: number | null;
  /** The conversation to resume. */
  conversation: string | null;
}

export interface HarnessFolder {
  path: string;
  /** Its path in the Sandbox, if that is another. */
  inside?: string;
  /** Files that are copied in, each after its edit if it has one. What the CLI writes to them is thrown away. */
  copied?: Record<string, SettingsEdit | null>;
  /** Folders that are there read-only. */
  shown?: string[];
  /** The folder of its conversations, which is the Workspace's own. */
  kept?: string;
  /** The file of a stored login. */
  login?: string;
  /** What makes the CLI look there. `loginFolder` is shared by all launches. */
  environment?(places: { inside: string; loginFolder: string | undefined }): Environment;
}

export type Table = Record<string, unknown>;

/** Takes out of a settings file what a Session must not have. */
type SettingsEdit = (settings: Table, keep: SettingsFilter) => Table;

export interface SettingsFilter {
  /** Of a table of MCP servers, those in `mcp_servers`. */
  servers(table: unknown): Table;
  /** Of a table of variables, those that a Session would get from the environment. */
  variables(table: unknown): Table;
  /** Notes a variable that the settings take the model's key from. */
  needs(name: string): void;
  /** Notes a file that they take instructions or that key from. A relative path starts in their folder. */
  reads(path: string): void;
}

export interface Exit {
  code: number | null;
  stderr: string;
  /** True if thirdshift ended the CLI because it had gone silent. */
  silent: boolean;
}

export type HarnessEvent =
  | { type: "conversation"; id: string }
  | { type: "model"; name: string }
  | { type: "turn" }
  | { type: "said"; text: string; continues?: boolean }
  | { type: "tool"; id: string; text: string }
  | { type: "tool done"; id: string; ok: boolean; output: string }
  /** Work that may rightly keep the stream quiet, without being a tool call. */
  | { type: "busy"; id: string }
  | { type: "idle"; id: string; cutOff?: boolean }
  | { type: "denied"; what: string }
  | { type: "usage"; usage: Partial<Usage>; runningTotal: boolean }
  /** Counts until the turn's own usage replaces it, so that a launch that is killed isn't free. */
  | { type: "estimate"; id: string; usage: Partial<Usage> }
  | { type: "limit"; resetsAt: number }
  | { type: "finished"; text: string; killsTools?: boolean }
  | { type: "failed"; trouble: Trouble };

export interface Trouble {
  kind:
    | ("login" | "billing" | "model" | "permission" | "refusal" | "budget")
    | ("usage limit" | "overload" | "too long" | "no conversation" | "other");
  message: string;
  resetsAt?: number;
}

export function kindOfStatus(httpStatus: number): Trouble["kind"] {
  if (httpStatus === 401 || httpStatus === 403) return "login";
  if (httpStatus === 402) return "billing";
  if (httpStatus === 404) return "model";
  if (httpStatus === 429) return "usage limit";
  return httpStatus >= 500 || httpStatus === 408 ? "overload" : "other";
}

export function unlessAmong(effort: string, efforts: string[]): string[] | undefined {
  return efforts.includes(effort) ? undefined : efforts;
}

/** The flags that say what the CLI may do, with the user's additions. */
export function permissionFlags(adapter: Adapter, launch: Launch): string[] {
  return [...(launch.permissionArgs ?? adapter.permissionArgs(launch)), ...launch.extraArgs];
}

export function flag(name: string, value: string | null): string[] {
  return value === null ? [] : [name, value];
}

const TELLING_INPUTS = ["file_path", "filePath", "dir_path", "pattern", "path", "url", "query", "description"];

/** A tool call in a few words: the command, or the tool's name and what it works on. */
export function describeTool(name: string, input: unknown): string {
  const command = text(input, "command");
  if (command) return `$ ${command}`;
  return `${name} ${TELLING_INPUTS.map((key) => text(input, key)).find(Boolean) ?? ""}`.trim();
}
