// citty lets unknown flags and missing values through, so `util.parseArgs` reads the arguments first.

import { type ParseArgsOptionsConfig, parseArgs } from "node:util";
import type { ArgsDef } from "citty";
import { hasCode, messageOf, UsageError } from "../base/errors.ts";
import { didYouMean } from "../base/suggest.ts";

/** Gives the arguments in one plain form, with the values of a repeated flag joined by commas. */
export function strictly(name: string, defined: ArgsDef, typed: string[]): string[] | "help" {
  const mistake = (what: string): UsageError => new UsageError(`${what} See: thirdshift ${name} --help`);
  const options = optionsOf(defined);
  const args = "message..." in defined ? withMessageLast(typed, options) : typed;
  const { tokens } = parseArgs({ args, options, strict: false, tokens: true });
  if (tokens.some((token) => token.kind === "option" && token.name === "help")) return "help";

  const { values, positionals } = parseOrExplain(args, options, mistake);
  const flags = Object.entries(values).map(([flag, value]) => {
    if (value === true && values[`no-${flag}`]) throw mistake(`--${flag} and --no-${flag} contradict each other.`);
    const text = [value]
      .flat()
      .map((one) => String(one).trim())
      .join(",");
    if (/^(-|$)/.test(text)) throw mistake(needsValue(`--${flag}`));
    return value === true ? `--${flag}` : `--${flag}=${text}`;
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

function parseOrExplain(
  args: string[],
  options: ParseArgsOptionsConfig,
  mistake: (what: string) => UsageError,
): ReturnType<typeof parseArgs> {
  try {
    return parseArgs({ args, options, strict: true, allowPositionals: true });
  } catch (error) {
    const flag = /'(?:-\w, )?(-[^\s']+)/.exec(messageOf(error))?.[1] ?? "";
    const known = Object.keys(options).map((name) => `--${name}`);
    if (hasCode(error, "ERR_PARSE_ARGS_UNKNOWN_OPTION"))
      throw mistake(`Unknown flag ${flag}.${didYouMean(flag, known)}`);
    throw mistake(options[flag.slice(2)]?.type === "boolean" ? `${flag} takes no value.` : needsValue(flag));
  }
}

function needsValue(flag: string): string {
  return `${flag} needs a value that doesn't start with "-".`;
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
