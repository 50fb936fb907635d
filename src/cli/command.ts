import { UsageError } from "../base/errors.ts";
import { didYouMean } from "../base/suggest.ts";

/** In citty's terms, which renders the help from it. */
export type Flag =
  | { type: "boolean"; description: string; negativeDescription?: string; alias?: string }
  | { type: "string"; description: string; valueHint: string; repeats?: true };

export type Flags<Known extends Record<string, Flag>> = {
  [Name in keyof Known]?: Known[Name] extends { type: "boolean" }
    ? boolean
    : Known[Name] extends { repeats: true }
      ? string[]
      : string;
};

export interface CliCommand<Known extends Record<string, Flag> = Record<string, Flag>> {
  description: string;
  operands?: { name: string; description: string; least: 0 | 1; most: number };
  /** Words that follow the one operand, and are taken as they are. */
  rest?: { name: string; description: string };
  flags: Known;
  examples: string[];
  /** Resolves to whether it succeeded. */
  run(operands: string[], flags: Flags<Known>): Promise<boolean> | boolean;
}

export function defineCommand<const Known extends Record<string, Flag>>(command: CliCommand<Known>): CliCommand {
  return command as CliCommand;
}

export const REF = "A Command id, or an issue: URL, owner/repo#7 or 7";
export const JSON_FLAG = { type: "boolean", description: "Print JSON" } as const;

/** citty's own parser lets unknown flags and missing values through, and can't repeat a flag. */
export function parseArguments(name: string, command: CliCommand, args: string[]): Parameters<CliCommand["run"]> {
  const mistake = (what: string): UsageError => new UsageError(`${what} See: thirdshift ${name} --help`);
  const operands: string[] = [];
  const flags: Record<string, boolean | string | string[]> = {};
  const spellings = spellingsOf(command);

  for (const rest = [...args]; rest.length > 0; ) {
    const arg = rest.shift() ?? "";
    const isText = command.rest && operands.length > 0 && arg !== "--" && !spellings.has(arg.split("=")[0] ?? "");
    if (isText || !/^-./.test(arg) || arg === "--") {
      operands.push(...(arg === "--" ? rest.splice(0) : [arg]));
      continue;
    }
    const [typed = "", ...joined] = arg.split("=");
    const [key, flag] = spellings.get(typed) ?? [];
    if (!key || !flag) throw mistake(`Unknown flag ${typed}.${didYouMean(typed, [...spellings.keys()])}`);

    if (flag.type === "boolean") {
      const value = typed !== `--no-${key}`;
      if (joined.length > 0) throw mistake(`${typed} takes no value.`);
      if (flags[key] === !value) throw mistake(`--${key} and --no-${key} contradict each other.`);
      flags[key] = value;
    } else {
      const value = (joined.length > 0 ? joined.join("=") : rest.shift())?.trim();
      if (!value || value.startsWith("-")) {
        throw mistake(`${typed} needs a value that doesn't start with "-": ${typed} ${flag.valueHint}.`);
      }
      flags[key] = flag.repeats ? [...((flags[key] as string[] | undefined) ?? []), value] : value;
    }
  }

  const { name: operand = "", least = 0, most = 0 } = command.operands ?? {};
  if (operands.length < least) throw mistake(`${name} needs <${operand}>.`);
  if (command.rest && operands.length === most) throw mistake(`${name} needs <${command.rest.name}>.`);
  if (!command.rest && operands.length > most) throw mistake(`Unexpected argument "${operands[most]}".`);
  return [operands, flags as Flags<Record<string, Flag>>];
}

function spellingsOf({ flags }: CliCommand): Map<string, [string, Flag]> {
  const spellings = new Map<string, [string, Flag]>();
  for (const [key, flag] of Object.entries(flags)) {
    spellings.set(`--${key}`, [key, flag]);
    if (flag.type === "boolean" && flag.negativeDescription) spellings.set(`--no-${key}`, [key, flag]);
    if (flag.type === "boolean" && flag.alias) spellings.set(`-${flag.alias}`, [key, flag]);
  }
  return spellings;
}

export function numberFlag(
  name: string,
  typed: string,
  allowed: string,
  isAllowed: (value: number) => boolean,
): number {
  const value = /^\d*\.?\d+$/.test(typed) ? Number(typed) : Number.NaN;
  if (isAllowed(value)) return value;
  throw new UsageError(`--${name} must be ${allowed}, not "${typed}".`);
}
