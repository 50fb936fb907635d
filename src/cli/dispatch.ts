import { UsageError } from "../base/errors.ts";
import { didYouMean } from "../base/suggest.ts";
import { type CliCommand, parseArguments } from "./command.ts";

type Load = () => Promise<CliCommand>;

/** Loaded only when called, so that `status` never pays for the driver. Those with an underscore are internal. */
const COMMANDS = new Map<string, Load>([
  ["run", async () => (await import("./run.ts")).run],
  ["merge", async () => (await import("./run.ts")).merge],
  ["status", async () => (await import("./status.ts")).status],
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

/** Runs the command line, and resolves to whether it succeeded. */
export async function dispatch(args: string[]): Promise<boolean> {
  const [first = "", ...rest] = args;
  const word = first.toLowerCase();
  if (word === "--version" || word === "-v") return (await import("./help.ts")).printVersion();
  if (word === "help" && rest[0] && rest[0] !== "help") return dispatch([rest[0], "--help"]);
  if (["help", "--help", "-h"].includes(word)) return (await import("./help.ts")).printOverview(publicCommands());
  if (args.length === 0) throw new UsageError("Name an issue or a command. See: thirdshift --help");

  // Without a command it is `run`: an issue always has a digit in it, and a flag starts with a dash.
  const implied = !COMMANDS.has(word) && /^-|[\d/]/.test(first);
  const [name, ownArgs] = implied ? ["run", args] : [word, rest];
  const command = await COMMANDS.get(name)?.();
  if (!command) {
    const suggestion = didYouMean(first, [...publicCommands().keys()]);
    throw new UsageError(`Unknown command "${first}".${suggestion} See: thirdshift --help`);
  }
  if (ownArgs.includes("--help") || ownArgs.includes("-h")) return (await import("./help.ts")).printHelp(name, command);
  return command.run(...parseArguments(name, command, ownArgs));
}

function publicCommands(): Map<string, Load> {
  return new Map([...COMMANDS].filter(([name]) => !name.startsWith("_")));
}
