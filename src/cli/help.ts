import { type CommandMeta, renderUsage, type SubCommandsDef } from "citty";
import { description, version } from "../../package.json";
import { stdoutScreen } from "../status/terminal.ts";
import type { CliCommand } from "./command.ts";
import { print } from "./output.ts";

const WIDTH = 80;
const EXAMPLES = [
  "thirdshift https://github.com/acme/widgets/issues/7",
  "thirdshift merge acme/widgets#7 --detach",
  "thirdshift inbox",
];

export function printVersion(): boolean {
  print(`thirdshift ${version}`);
  return true;
}

export function printOverview(subCommands: SubCommandsDef): Promise<boolean> {
  return printUsage({ meta: { name: "thirdshift", version, description, examples: EXAMPLES }, subCommands });
}

export function printHelp(command: CliCommand): Promise<boolean> {
  return printUsage(command, { meta: { name: "thirdshift" } });
}

async function printUsage(command: CliCommand, parent?: CliCommand): Promise<boolean> {
  const screen = stdoutScreen();
  const { examples = [] } = command.meta as CommandMeta;
  const usage = Bun.wrapAnsi(await renderUsage(command, parent), WIDTH, { hard: true, trim: false });
  const lines = (screen.isColoured ? usage : Bun.stripANSI(usage)).trimEnd().split("\n");
  const heading = screen.paint("bold", "EXAMPLES");
  print([...lines.map((line) => line.trimEnd()), "", heading, "", ...examples.map((example) => `  ${example}`)]);
  return true;
}
