// citty lets unknown flags and missing values through, so `util.parseArgs` reads the arguments first.

import { type ParseArgsOptionsConfig, parseArgs } from "node:util";
import type { ArgsDef } from "citty";
import { UsageError } from "../base/errors.ts";
import { didYouMean } from "../base/suggest.ts";

interface Flag {
  name: string;
  rawName: string;
  value?: string;
  inlineValue?: boolean;
}

/** Gives the arguments in one plain form, with the values of a repeated flag joined by commas. */
export function strictly(name: string, defined: ArgsDef, typed: string[]): string[] | "help" {
  const mistake = (what: string): UsageError => new UsageError(`${what} See: thirdshift ${name} --help`);
  const options = optionsOf(defined);
  const args = "message..." in defined ? withMessageLast(typed, options) : typed;
  const { tokens, values, positionals } = parseArgs({ args, options, strict: false, tokens: true });
  const flagTokens = tokens.filter((token) => token.kind === "option");
  const asksForHelp = ({ name, value, inlineValue }: Flag): boolean =>
    name === "help" || (value === "--help" && !inlineValue);
  if (flagTokens.some(asksForHelp)) return "help";

  const [fault] = flagTokens.flatMap((token) => faultOf(token, args[token.index] ?? "", options, defined) ?? []);
  if (fault) throw mistake(fault);
  const flags = Object.entries(values).map(([flag, value]) => {
    if (value === true && values[`no-${flag}`]) throw mistake(`--${flag} and --no-${flag} contradict each other.`);
    return value === true ? `--${flag}` : `--${flag}=${[value].flat().join(",").trim()}`;
  });

  const operands = Object.entries(defined).filter(([, { type }]) => type === "positional");
  const [missing] = operands.slice(positionals.length).find(([, { required }]) => required !== false) ?? [];
  if (missing) throw mistake(`${name} needs <${missing.replace("...", "")}>.`);
  const surplus = operands.some(([operand]) => operand.endsWith("...")) ? undefined : positionals[operands.length];
  if (surplus !== undefined) throw mistake(`Unexpected argument "${surplus}".`);
  return [...flags, "--", ...positionals];
}

function optionsOf(defined: ArgsDef): ParseArgsOptionsConfig {
  const options: ParseArgsOptionsConfig = { help: { type: "boolean", short: "h" } };
  for (const [name, arg] of Object.entries(defined)) {
    if (arg.type === "string") options[name] = { type: "string", multiple: arg.valueHint?.endsWith(",...") ?? false };
    if (arg.type !== "boolean") continue;
    options[name] = { type: "boolean", ...(typeof arg.alias === "string" && { short: arg.alias }) };
    if (arg.negativeDescription) options[`no-${name}`] = { type: "boolean" };
  }
  return options;
}

function faultOf(
  { name, rawName, value }: Flag,
  typed: string,
  options: ParseArgsOptionsConfig,
  defined: ArgsDef,
): string | undefined {
  const [word = ""] = typed.split("=");
  if (!Object.hasOwn(options, name)) {
    const known = Object.keys(options).map((one) => `--${one}`);
    return name === "=" ? `${word} takes no value.` : `Unknown flag ${word}.${didYouMean(word, known)}`;
  }
  if (options[name]?.type === "boolean") return value === undefined ? undefined : `${rawName} takes no value.`;
  if (/^[^-]/.test(value?.trim() ?? "")) return undefined;
  return `${rawName} needs a value that doesn't start with "-": ${rawName} ${defined[name]?.valueHint}.`;
}

/** A message's words are text whatever they look like. Only the command's own flags may come before or after it. */
function withMessageLast(args: string[], options: ParseArgsOptionsConfig): string[] {
  const { tokens } = parseArgs({ args, options, strict: false, tokens: true });
  const ref = tokens.find(({ kind }) => kind === "positional")?.index ?? Infinity;
  const isFlag = (name: string): boolean => name in options && (name !== "help" || args.length === ref + 2);
  const words = tokens.filter((token) => token.index > ref && !(token.kind === "option" && isFlag(token.name)));
  const [first, last] = [words[0]?.index, words.at(-1)?.index ?? 0];
  if (first === undefined || args.slice(0, first + 1).includes("--")) return args;
  return [...args.slice(0, first), ...args.slice(last + 1), "--", ...args.slice(first, last + 1)];
}
