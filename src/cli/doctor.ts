import { defineCommand } from "citty";
import { oneLine, safeJson } from "../base/text.ts";
import { loadSettings } from "../config/settings.ts";
import { examine } from "../host/doctor.ts";
import { examineRepository } from "../host/doctor-repository.ts";
import type { Finding } from "../host/findings.ts";
import { pad, stdoutScreen, wrap } from "../status/terminal.ts";
import { JSON_FLAG } from "./command.ts";
import { print } from "./output.ts";
import { readRepositoryName } from "./refs.ts";

const COLOURS = { ok: "green", warning: "yellow", failed: "red", absent: "dim" } as const;
const COLUMN = 10;

export const doctor = defineCommand({
  meta: {
    name: "doctor",
    description: "Check that this host, or a repository, is ready for Runs",
    examples: ["thirdshift doctor", "thirdshift doctor acme/widgets --json"],
  },
  args: {
    repository: { type: "positional", description: "owner/repo or its URL, to check that instead", required: false },
    json: JSON_FLAG,
  },
  async run({ args: { repository, json } }) {
    const checks = await (repository === undefined ? examine() : examineTyped(repository));
    const ok = checks.every(({ status }) => status !== "failed");
    const screen = stdoutScreen();
    const lines = checks.map(({ name, status, message }) => {
      const label = status === "warning" ? "warning:" : status;
      return (
        screen.paint(COLOURS[status], pad(label, COLUMN)) +
        pad(name, COLUMN) +
        wrap(oneLine(message), screen.width, 2 * COLUMN)
      );
    });
    print(json ? safeJson({ version: 1, ok, checks }) : lines);
    return ok;
  },
});

function examineTyped(typed: string): Promise<Finding[]> {
  const settings = loadSettings();
  return examineRepository(readRepositoryName(typed, settings), settings);
}
