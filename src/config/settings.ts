import { resolve } from "node:path";
import * as v from "valibot";
import { Failure, messageOf } from "../base/errors.ts";
import { readIfPresent } from "../base/files.ts";
import { configPath, expandTilde, home } from "./paths.ts";
import { host, RepositorySettings, repositoryIn, SettingsFile } from "./schema.ts";

const MOST_LINES_SEARCHED = 1000;

type Table = Record<string, unknown>;

export type Settings = v.InferOutput<typeof SettingsFile> & {
  /** One sentence for each key in the file that means nothing. */
  warnings: string[];
  /** The file as it is, without defaults. */
  written: Table;
};

export function loadSettings(): Settings {
  const path = configPath();
  const written = readToml(path);
  const parsed = v.safeParse(SettingsFile, written, { abortEarly: true });
  if (!parsed.success) {
    const [issue] = parsed.issues;
    throw new Failure(`${path}: ${v.getDotPath(issue)} must be ${issue.message}; it is ${issue.received}`);
  }
  const { app_id, app_key_file, token_command } = parsed.output.github;
  if (!app_id !== !app_key_file)
    throw new Failure(`${path}: github.app_id and github.app_key_file go together. Set both.`);
  if (app_id && token_command) throw new Failure(`${path}: set github.app_id or github.token_command, not both.`);
  const warnings = unknownKeys(written, parsed.output).map((key) => `${path}: unknown key ${key} is ignored`);
  return { ...parsed.output, warnings, written };
}

/** The host's settings, with what `[repo."owner/name"]` says over them key by key. A list replaces the host's. */
export function settingsFor({ written }: Settings, ...names: string[]): RepositorySettings {
  const isMeant = (key: string): boolean => names.some((name) => repositoryIn(key) === name.toLowerCase());
  const own = Object.entries(written.repo ?? {}).flatMap(([key, table]) => (isMeant(key) ? table : []));
  const { harness, sandbox, security, merge, ci, review, budget } = written;
  return v.parse(RepositorySettings, own.reduce(overlaid, { harness, sandbox, security, merge, ci, review, budget }));
}

/** A relative `logs.dir` starts from the home, so that it means the same in every folder. */
export function logsDir(settings: Settings): string {
  return resolve(home(), expandTilde(settings.logs.dir ?? "logs"));
}

/** Likewise. */
export function appKeyPath({ github }: Settings): string | undefined {
  return github.app_key_file && resolve(home(), expandTilde(github.app_key_file));
}

export function githubHost(settings: Settings): string {
  const parsed = v.safeParse(host, settings.github.host ?? (process.env.GH_HOST || "github.com"));
  if (!parsed.success) throw new Failure(`GH_HOST must be ${parsed.issues[0].message}`);
  return parsed.output;
}

function overlaid(under: unknown, over: unknown): unknown {
  const isTable = (value: unknown): value is Table => typeof value === "object" && !Array.isArray(value);
  if (!isTable(under) || !isTable(over)) return over ?? under;
  return Object.fromEntries(Object.keys({ ...under, ...over }).map((key) => [key, overlaid(under[key], over[key])]));
}

function readToml(path: string): Table {
  const text = readIfPresent(path);
  try {
    return text === undefined ? {} : (Bun.TOML.parse(text) as Table);
  } catch (error) {
    throw new Failure(`${path}, line ${lineOf(error, text ?? "")}: ${messageOf(error)}. It must be TOML, in UTF-8.`);
  }
}

/** Bun's error has no position, so this finds how many lines it takes to get the same one. */
function lineOf(error: unknown, text: string): number {
  const lines = text.split("\n", MOST_LINES_SEARCHED);
  const failsBy = (_line: string, index: number): boolean => {
    try {
      return !Bun.TOML.parse(`${lines.slice(0, index + 1).join("\n")}\n`);
    } catch (other) {
      return messageOf(other) === messageOf(error);
    }
  };
  return lines.findIndex(failsBy) + 1 || lines.length;
}

/** The schema drops what it doesn't know, so the unknown keys are those that didn't come through. */
function unknownKeys(written: object, known: object): string[] {
  return Object.entries(written).flatMap(([key, value]) => {
    if (!Object.hasOwn(known, key)) return [key];
    if (typeof value !== "object" || Array.isArray(value)) return [];
    return unknownKeys(value, Reflect.get(known, key)).map((inner) => `${key}.${inner}`);
  });
}
