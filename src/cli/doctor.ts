import { oneLine, safeJson } from "../base/text.ts";
import { examine } from "../host/doctor.ts";
import { pad, stdoutScreen, wrap } from "../status/terminal.ts";
import { defineCommand, JSON_FLAG } from "./command.ts";
import { print } from "./output.ts";

const COLOURS = { ok: "green", warning: "yellow", failed: "red", absent: "dim" } as const;
const COLUMN = 10;

export const doctor = defineCommand({
  description: "Check that this host is ready for Runs",
  flags: { json: JSON_FLAG },
  examples: ["thirdshift doctor", "thirdshift doctor --json"],
  async run(_operands, { json }) {
    const checks = await examine();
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
