import * as v from "valibot";
import { clip, oneLine, safeJson } from "../base/text.ts";
import { SECOND } from "../base/time.ts";
import { home } from "../config/paths.ts";
import type { Settings } from "../config/settings.ts";
import { exec } from "../proc/exec.ts";
import type { CommandAddress } from "../record/layout.ts";
import { CommandRecord } from "../record/schema.ts";
import { describe } from "../status/report.ts";

const DEADLINE = 30 * SECOND;

/** Runs `notify.command` with the Command on stdin, as `status --json` would show it. Trouble is only a warning. */
export async function notify(
  settings: Settings,
  { shelf, id }: CommandAddress,
  record: CommandRecord,
  warn: (message: string) => void,
): Promise<void> {
  if (!settings.notify.command) return;
  const [command] = describe([{ shelf, id, record: v.parse(CommandRecord, record), raw: {} }]);
  const { code, stderr } = await exec(["/bin/sh", "-c", settings.notify.command], {
    cwd: home(),
    input: `${safeJson(command)}\n`,
    timeout: DEADLINE,
  });
  if (code === null) warn(`notify.command was killed, or didn't finish within ${DEADLINE / SECOND} s`);
  else if (code !== 0) warn(`notify.command exited with ${code}: ${clip(oneLine(stderr), 300)}`);
}
