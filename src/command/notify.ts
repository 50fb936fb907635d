import { hostname } from "node:os";
import * as v from "valibot";
import { clip, oneLine, safeJson } from "../base/text.ts";
import { SECOND } from "../base/time.ts";
import { home } from "../config/paths.ts";
import type { Settings } from "../config/settings.ts";
import { exec } from "../proc/exec.ts";
import type { CommandAddress } from "../record/layout.ts";
import { CommandRecord } from "../record/schema.ts";
import { withLiveness } from "../status/report.ts";

const DEADLINE = 30 * SECOND;

/** Who hears of a Command's end, and of trouble with that. */
export interface Listeners {
  settings: Settings;
  warn(message: string): void;
}

/** Runs `notify.command` with the Command on stdin, as `status --json` would show it. Trouble is only a warning. */
export async function notify(
  { repoLogs, id }: CommandAddress,
  record: CommandRecord,
  listeners: Listeners,
): Promise<void> {
  await notifyOf(withLiveness([{ repoLogs, id, record: v.parse(CommandRecord, record) }])[0], listeners);
}

/** There is no Command to tell of, so this has only the fields that a script is likeliest to read. */
export function notifyOfPickup(cause: string, repository: string, listeners: Listeners): Promise<void> {
  const news = { kind: "Pickup", state: "paused", outcome: "interrupted", cause, hostname: hostname(), repository };
  return notifyOf(news, listeners);
}

async function notifyOf(news: unknown, { settings, warn }: Listeners): Promise<void> {
  if (!settings.notify.command) return;
  const { code, stderr } = await exec(["/bin/sh", "-c", settings.notify.command], {
    cwd: home(),
    input: `${safeJson(news)}\n`,
    timeout: DEADLINE,
  });
  if (code === null) warn(`notify.command was killed, or didn't finish within ${DEADLINE / SECOND} s`);
  else if (code !== 0) warn(`notify.command exited with ${code}: ${clip(oneLine(stderr), 300)}`);
}
