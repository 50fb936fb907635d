import { runCommand } from "citty";
import { UsageError } from "../base/errors.ts";
import { didYouMean } from "../base/suggest.ts";
import { argsOf, type CliCommand } from "./command.ts";
import { printHelp, printOverview, printVersion } from "./help.ts";
import { strictly } from "./strict.ts";

type Load = () => Promise<CliCommand>;

/** Loaded only when called, so that a reader never pays for the driver. Those with an underscore are internal. */
const COMMANDS = new Map<string, Load>([
  ["run", async () => (await import("./run.ts")).run],
  ["merge", async () => (await import("./run.ts")).merge],
  ["status", async () => (await import("./status.ts")).status],
  ["inbox", async () => (await import("./inbox.ts")).inbox],
  ["console", async () => (await import("./console.ts")).webConsole],
  ["show", async () => (await import("./show.ts")).show],
  ["logs", async () => (await import("./logs.ts")).logs],
  ["wait", async () => (await import("./wait.ts")).wait],
  ["tell", async () => (await import("./tell.ts")).tell],
  ["attach", async () => (await import("./attach.ts")).attach],
  ["stop", async () => (await import("./stop.ts")).stop],
  ["restore", async () => (await import("./restore.ts")).restore],
  ["pickup", async () => (await import("./pickup.ts")).pickup],
  ["service", async () => (await import("./service.ts")).service],
  ["doctor", async () => (await import("./doctor.ts")).doctor],
  ["prune", async () => (await import("./prune.ts")).prune],
  ["_drive", async () => (await import("./drive.ts")).driveByOrder],
  ["_sweep", async () => (await import("./sweep.ts")).sweepByMark],
]);

/** Resolves to whether it succeeded. */
export async function runCommandLine(args: string[]): Promise<boolean> {
  const [first = "", ...rest] = args;
  const word = first.toLowerCase();
  if (word === "--version" || word === "-v") return printVersion();
  if (word === "help" && rest[0] && rest[0] !== "help") return runCommandLine([rest[0], "--help"]);
  if (["help", "--help", "-h"].includes(word)) return printOverview(Object.fromEntries(publicCommands()));
  if (args.length === 0) throw new UsageError("Name an issue or a command. See: thirdshift --help");

  // Without a command it is `run`: an issue always has a digit in it, and a flag starts with a dash.
  const implied = !COMMANDS.has(word) && /^-|[\d/]/.test(first);
  const [name, typed] = implied ? ["run", args] : [word, rest];
  const command = await COMMANDS.get(name)?.();
  if (!command) {
    const suggestion = didYouMean(
      first,
      publicCommands().map(([one]) => one),
    );
    throw new UsageError(`Unknown command "${first}".${suggestion} See: thirdshift --help`);
  }
  const rawArgs = strictly(name, argsOf(command), typed);
  return rawArgs === "help" ? printHelp(command) : (await runCommand(command, { rawArgs })).result === true;
}

function publicCommands(): [string, Load][] {
  return [...COMMANDS].filter(([name]) => !name.startsWith("_"));
}
