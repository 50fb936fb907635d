import { Failure, messageOf, UsageError } from "./base/errors.ts";
import { oneLine } from "./base/text.ts";
import { dispatch } from "./cli/dispatch.ts";
import { complain } from "./cli/output.ts";

// Setting the code, rather than exiting, lets output drain into a slow pipe.
dispatch(process.argv.slice(2)).then(
  (succeeded) => {
    process.exitCode = succeeded ? 0 : 1;
  },
  (error) => {
    const expected = error instanceof Failure || (error instanceof Error && "code" in error);
    complain(`thirdshift: ${expected ? oneLine(messageOf(error)) : (error?.stack ?? error)}`);
    process.exit(error instanceof UsageError ? 2 : 1);
  },
);
