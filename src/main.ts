import { Failure, messageOf, UsageError } from "./base/errors.ts";
import { oneLine } from "./base/text.ts";
import { complain } from "./cli/output.ts";
import { printStatus } from "./cli/print-status.ts";

// Setting the code, rather than exiting, lets output drain into a slow pipe.
run(process.argv.slice(2)).then(
  (succeeded) => {
    process.exitCode = succeeded ? 0 : 1;
  },
  (error) => {
    const expected = error instanceof Failure || (error instanceof Error && "code" in error);
    complain(`thirdshift: ${expected ? oneLine(messageOf(error)) : (error?.stack ?? error)}`);
    process.exit(error instanceof UsageError ? 2 : 1);
  },
);

/** Scripts ask for the status all the time, and loading the parser would be a good part of what that costs. */
async function run(args: string[]): Promise<boolean> {
  if (args[0] === "status" && (args.length === 1 || (args.length === 2 && args[1] === "--json"))) {
    return printStatus({ json: args.length === 2 });
  }
  return (await import("./cli/commands.ts")).runCommandLine(args);
}
