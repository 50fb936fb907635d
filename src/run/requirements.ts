// What a Run needs of its host and its token. Preflight, Restore and `doctor` all ask here.
import { existsSync, statfsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { Failure, Unavailable } from "../base/errors.ts";
import { MINUTE } from "../base/time.ts";
import type { Repository } from "../github/repository.ts";
import type { Adapter } from "../harness/adapter.ts";
import { exec } from "../proc/exec.ts";
import type { Environment } from "../proc/self.ts";

const MB = 1024 * 1024;
const LEAST_FREE_MB = 200;

export function findHarness(adapter: Adapter): string {
  const executable = Bun.which(adapter.name, { PATH: process.env.PATH });
  if (executable) return resolve(executable);
  throw new Unavailable(`${adapter.name} is not installed, or not on PATH. Install it: ${adapter.install}`);
}

/** Every Harness either ignores an Effort that it doesn't know, or passes it on unchecked. */
export async function checkEffort(
  adapter: Adapter,
  { model, effort }: { model: string | null; effort: string | null },
  env: Environment,
): Promise<void> {
  if (effort === null) return;
  const ask = async (args: string[]): Promise<string> =>
    (await exec([findHarness(adapter), ...args], { cwd: "/", env, timeout: MINUTE })).stdout;
  const efforts = await adapter.efforts(model, ask);
  if (efforts.includes(effort)) return;
  const who = model ? `${adapter.name} with ${model}` : `${adapter.name} with its default Model`;
  const way =
    efforts.length > 0
      ? `Use one of: ${efforts.join(", ")}.`
      : `Leave out --effort and harness.${adapter.name}.effort, or name a Model that has Efforts.`;
  throw new Failure(`${who} can't take the Effort "${effort}". ${way}`);
}

export function checkCanPush({ full_name, archived, permissions }: Repository): void {
  if (archived) throw new Failure(`${full_name} is archived, so nothing can be pushed to it. Unarchive it first.`);
  // An app's token isn't told its permissions.
  if (permissions?.push === false) {
    throw new Failure(`The token can't push to ${full_name}. Use one with write access to contents and pull requests.`);
  }
}

/** Returns the free space in MB where the folder is, or will be. */
export function checkDiskSpace(folder: string): number {
  if (!existsSync(folder)) return checkDiskSpace(dirname(folder));
  const { bavail, bsize } = statfsSync(folder);
  const free = Math.floor((bavail * bsize) / MB);
  if (free >= LEAST_FREE_MB) return free;
  throw new Failure(
    `The disk of ${folder} has ${free} MB free, and a Run needs ${LEAST_FREE_MB} MB. ` +
      "Free some space, for example with: thirdshift prune --older-than 30",
  );
}
