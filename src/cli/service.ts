import { defineCommand } from "citty";
import { UsageError } from "../base/errors.ts";
import { didYouMean } from "../base/suggest.ts";
import { home, secretsPath } from "../config/paths.ts";
import { installService, LINGER_FIX, lacksLingering, serviceUnits, uninstallService } from "../host/service.ts";
import { print, warn } from "./output.ts";

const ACTIONS = new Map<string, () => Promise<void> | void>([
  ["install", install],
  ["uninstall", uninstall],
  ["print", () => print(serviceUnits().map(({ path, text }) => (text.startsWith("<") ? text : `# ${path}\n${text}`)))],
]);

export const service = defineCommand({
  meta: {
    name: "service",
    description: "Run pickup at boot and every minute",
    examples: ["thirdshift service install", "thirdshift service print"],
  },
  args: { action: { type: "positional", description: "install, uninstall or print", required: true } },
  async run({ args: { action: typed } }) {
    const action = ACTIONS.get(typed.toLowerCase());
    if (!action) {
      throw new UsageError(
        `service takes install, uninstall or print, not "${typed}".${didYouMean(typed, [...ACTIONS.keys()])}`,
      );
    }
    await action();
    return true;
  },
});

async function install(): Promise<void> {
  print([
    ...(await installService()).map(({ path }) => `Installed ${path}`),
    "`thirdshift pickup` now runs at boot and every minute.",
    "",
    "The service doesn't get your shell's variables. Stored logins (gh auth login, a Harness's own) reach it as they are.",
    "Put a token or an agent's key that you keep in a variable in this file, as NAME=value lines, with mode 600:",
    `  ${secretsPath(home())}`,
    "For example: GH_TOKEN=… and ANTHROPIC_API_KEY=…",
  ]);
  if (await lacksLingering()) {
    warn(`lingering is off, so the service only runs while you are logged in. Run: ${LINGER_FIX}`);
  }
}

async function uninstall(): Promise<void> {
  const removed = await uninstallService();
  print(removed.length > 0 ? removed.map(({ path }) => `Removed ${path}`) : "The service is not installed.");
}
