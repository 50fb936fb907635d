import { resolve } from "node:path";
import * as v from "valibot";
import { Failure, messageOf } from "../base/errors.ts";
import { readIfPresent } from "../base/files.ts";
import { configPath, expandTilde, home } from "./paths.ts";
import { host, SettingsFile } from "./schema.ts";

export type Settings = v.InferOutput<typeof SettingsFile> & {
  /** One sentence for each key in the file that means nothing. */
  warnings: string[];
};

export function loadSettings(): Settings {
  const path = configPath();
  const written = readToml(path);
  const parsed = v.safeParse(SettingsFile, written, { abortEarly: true });
  if (!parsed.success) {
    const [issue] = parsed.issues;
    throw new Failure(`${path}: ${v.getDotPath(issue)} must be ${issue.message}; it is ${JSON.stringify(issue.input)}`);
  }
  const warnings = unknownKeys(written, parsed.output).map((key) => `${path}: unknown key ${key} is ignored`);
  return { ...parsed.output, warnings };
}

/** A relative `logs.dir` starts from the home, so that it means the same in every folder. */
export function logsDir(settings: Settings): string {
  return resolve(home(), expandTilde(settings.logs.dir ?? "logs"));
}

export function githubHost(settings: Settings): string {
  const parsed = v.safeParse(host, settings.github.host ?? (process.env.GH_HOST || "github.com"));
  if (!parsed.success) throw new Failure(`GH_HOST must be ${parsed.issues[0].message}`);
  return parsed.output;
}

function readToml(path: string): object {
  try {
    const text = readIfPresent(path);
    return text === undefined ? {} : Bun.TOML.parse(text);
  } catch (error) {
    throw new Failure(`${path} can't be read: ${messageOf(error)}. Fix it, and save it as UTF-8.`);
  }
}

/** The schema drops what it doesn't know, so the unknown keys are those that didn't come through. */
function unknownKeys(written: object, known: object): string[] {
  return Object.entries(written).flatMap(([key, value]) => {
    if (!Object.hasOwn(known, key)) return [key];
    if (typeof value !== "object" || Array.isArray(value)) return [];
    return unknownKeys(value, Reflect.get(known, key)).map((inner) => `${key}.${inner}`);
  });
}
