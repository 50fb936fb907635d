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

/** Who hears of a Command's end, and of trouble with that. */
export interface Listeners {
  settings: Settings;
  warn(message: string): void;
}

/** Runs `notify.command` with the Command on stdin, as `status --json` would show it. Trouble is only a warning. */
export async function notify(
  { shelf, id }: CommandAddress,
  record: CommandRecord,
  listeners: Listeners,
): Promise<void> {
  await notifyOf(describe([{ shelf, id, record: v.parse(CommandRecord, record), raw: {} }])[0], listeners);
}

export async function notifyOf(news: unknown, { settings, warn }: Listeners): Promise<void> {
  if (!settings.notify.command) return;
  const { code, stderr } = await exec(["/bin/sh", "-c", settings.notify.command], {
    cwd: home(),
    input: `${safeJson(news)}\n`,
    timeout: DEADLINE,
  });
  if (code === null) warn(`notify.command was killed, or didn't finish within ${DEADLINE / SECOND} s`);
  else if (code !== 0) warn(`notify.command exited with ${code}: ${clip(oneLine(stderr), 300)}`);
}
