import { defineCommand } from "citty";
import { loadSettings } from "../config/settings.ts";
import { serveConsole } from "../console/server.ts";
import { FLEET_FLAGS } from "./command.ts";
import { complain, print } from "./output.ts";
import { hostsOf, numberFlag } from "./values.ts";

const DEFAULT_PORT = 7337;

export const webConsole = defineCommand({
  meta: {
    name: "console",
    description: "Serve the Inbox and the Runs as a web page",
    examples: ["thirdshift console", "thirdshift console --fleet --port 0"],
  },
  args: {
    port: { type: "string", valueHint: "N", description: `On 127.0.0.1; 0 picks a free one. Default: ${DEFAULT_PORT}` },
    ...FLEET_FLAGS,
  },
  async run({ args }) {
    const isPort = (value: number): boolean => Number.isInteger(value) && value < 2 ** 16;
    const port = args.port ? numberFlag("port", args.port, "a whole number below 65536", isPort) : DEFAULT_PORT;
    print(await serveConsole(port, hostsOf(args, loadSettings())));
    complain("Open that in a browser, and keep it to yourself. Ctrl-C ends the Console, and no Run.");
    for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(0));
    return true;
  },
});
