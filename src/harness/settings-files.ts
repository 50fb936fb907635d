// The user's settings of a Harness, as a confined Session gets them.
import { dirname, join, resolve } from "node:path";
import { parseEnv } from "node:util";
import { Failure, messageOf } from "../base/errors.ts";
import { readIfPresent } from "../base/files.ts";
import { expandTilde } from "../config/paths.ts";
import type { HarnessFolder, SettingsFilter, Table } from "./adapter.ts";

interface Format {
  parse(text: string): unknown;
  write(settings: Table): string;
}

const JSON_FILE: Format = { parse: (text) => Bun.JSONC.parse(text), write: (settings) => JSON.stringify(settings) };
const TOML_FILE: Format = {
  parse: (text) => Bun.TOML.parse(text),
  write: (settings) => Bun.TOML.stringify(settings) ?? "",
};
const ENV_FILE: Format = {
  parse: parseEnv,
  write: (variables) =>
    Object.entries(variables)
      .map(([name, value]) => `${name}=${JSON.stringify(value)}\n`)
      .join(""),
};

/** The text of each of the folder's files that is to be copied in, by its name. */
export function editedSettings({ path, copied = {} }: HarnessFolder, keep: SettingsFilter): Map<string, string> {
  const files = new Map<string, string>();
  for (const [name, edit] of Object.entries(copied)) {
    const text = readIfPresent(join(path, name));
    if (!text?.trim()) continue;
    if (name.endsWith(".md")) for (const imported of importsOf(join(path, name))) keep.reads(imported);
    const format = name.endsWith(".toml") ? TOML_FILE : name === ".env" ? ENV_FILE : JSON_FILE;
    try {
      files.set(name, edit ? format.write(edit({ ...(format.parse(text.trim()) as Table) }, keep)) : text);
    } catch (error) {
      // Passed on as it is, it could give its secrets away. Left out, the Model might silently be another.
      throw new Failure(`${join(path, name)} can't be read (${messageOf(error)}). Mend it.`);
    }
  }
  return files;
}

/** Instructions take in other Markdown files by `@path`, and those may too. */
function importsOf(instructions: string): string[] {
  const files = new Set([instructions]);
  for (const file of files) {
    for (const [, named = ""] of readIfPresent(file)?.matchAll(/(?:^|\s)@(\S+\.md)\b/g) ?? []) {
      files.add(resolve(dirname(file), expandTilde(named)));
    }
  }
  return [...files].slice(1);
}
