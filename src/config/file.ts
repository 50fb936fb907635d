// Reads config.toml, and says where it is wrong.
import * as v from "valibot";
import { Failure, messageOf } from "../base/errors.ts";
import { readIfPresent } from "../base/files.ts";
import { configPath } from "./paths.ts";

const MOST_LINES_SEARCHED = 1000;

export type Table = Record<string, unknown>;

/** `written` is the file as it is, without defaults. */
export function readSettingsFile<T>(schema: v.GenericSchema<unknown, T>): { settings: T; written: Table } {
  const path = configPath();
  const written = readToml(path);
  const parsed = v.safeParse(schema, written, { abortEarly: true });
  if (parsed.success) return { settings: parsed.output, written };
  const [issue] = parsed.issues;
  // For that, valibot gives the length.
  const received = issue.type === "non_empty" ? "empty" : issue.received;
  throw new Failure(`${path}: ${v.getDotPath(issue)} must be ${issue.message}; it is ${received}`);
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
