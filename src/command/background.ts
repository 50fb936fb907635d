import { messageOf } from "../base/errors.ts";
import { formatDuration } from "../base/time.ts";
import { within } from "../base/wait.ts";
import { home } from "../config/paths.ts";
import { type Environment, selfCommand, unmarkedEnvironment } from "../proc/self.ts";
import type { CommandAddress } from "../record/layout.ts";
import type { SeenTo } from "./restore/take-over.ts";
import type { RunRequest } from "./start/request.ts";

/** What a background driver reads on stdin. */
export type DriverRequest = RunRequest | ({ restore: CommandAddress; repository: string; issue: number } & SeenTo);

/** The one line that it writes on stdout, once it knows whether it will drive. */
export type Reply =
  | { result: "driving"; id: string; said: string[] }
  | { result: "locked" }
  | { result: "refused"; reason: string; because?: Because; subIssues?: number[] };

/** Where it isn't the issue that is at fault. */
export type Because = "host" | "GitHub" | "repository" | "lock" | "Claim" | "blocker";

/** Starts a driver in a session of its own, which outlives this process and its terminal. Returns with its reply. */
export async function driveInBackground(
  order: DriverRequest,
  { env, deadlineMs = Infinity }: { env?: Environment; deadlineMs?: number } = {},
): Promise<Reply> {
  try {
    // The label is only there for `ps`.
    const child = Bun.spawn(selfCommand("_drive", `${order.repository}#${order.issue}`), {
      cwd: "/",
      env: { ...unmarkedEnvironment(), ...env, THIRDSHIFT_HOME: home() },
      stdio: [new Blob([JSON.stringify(order)]), "pipe", "ignore"],
      detached: true,
    });
    const reply = await within(deadlineMs, readReply(child.stdout));
    child.unref();
    if (reply) return reply;
    child.kill("SIGTERM");
    return { result: "refused", reason: `its driver did not take over within ${formatDuration(deadlineMs)}` };
  } catch (error) {
    return { result: "refused", reason: `its driver could not be started: ${messageOf(error)}` };
  }
}

async function readReply(stdout: ReadableStream<Uint8Array>): Promise<Reply> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of stdout) {
    chunks.push(chunk);
    if (chunk.includes(0x0a)) return JSON.parse(Buffer.concat(chunks).toString());
  }
  return { result: "refused", reason: "its driver was killed as it started" };
}
