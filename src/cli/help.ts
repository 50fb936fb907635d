import { type ArgsDef, type CommandDef, renderUsage } from "citty";
import { description, version } from "../../package.json";
import { stdoutScreen } from "../status/terminal.ts";
import type { CliCommand } from "./command.ts";
import { print } from "./output.ts";

const EXAMPLES = [
  "thirdshift https://github.com/acme/widgets/issues/7",
  "thirdshift merge acme/widgets#7 --detach",
  "thirdshift status",
];

export function printVersion(): boolean {
  print(`thirdshift ${version}`);
  return true;
}

export async function printOverview(commands: Map<string, () => Promise<CliCommand>>): Promise<boolean> {
  const subCommands: Record<string, CommandDef> = {};
  for (const [name, load] of commands) subCommands[name] = { meta: { description: (await load()).description } };
  return printUsage({ meta: { name: "thirdshift", version, description }, subCommands }, EXAMPLES);
}

export function printHelp(
  name: string,
  { description, operands, rest, flags, examples }: CliCommand,
): Promise<boolean> {
  const args: ArgsDef = { ...flags };
  if (operands) {
    const key = operands.name + (operands.most > 1 ? "..." : "");
    args[key] = { type: "positional", description: operands.description, required: operands.least > 0 };
  }
  if (rest) args[rest.name] = { type: "positional", description: rest.description };
  return printUsage({ meta: { name: `thirdshift ${name}`, description }, args }, examples);
}

/** citty colours a pipe too, pads every line to the longest, and lists all commands on one. */
async function printUsage(command: CommandDef, examples: string[]): Promise<boolean> {
  const screen = stdoutScreen();
  const usage = Bun.stripANSI(await renderUsage(command))
    .replace(/ +$/gm, "")
    .replace(/\S+\|\S+$/m, "<command> | <issue>")
    .trimEnd();
  const text = [usage, "", "EXAMPLES", "", ...examples.map((example) => `  ${example}`)].join("\n");
  print(text.replace(/^[A-Z]{5,}/gm, (heading) => screen.paint("bold", heading)));
  return true;
}
