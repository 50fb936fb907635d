// What a Run needs of its Harness. Preflight, Restore and `doctor` all ask here.
import { resolve } from "node:path";
import { NotTheIssuesFault, Unavailable } from "../../base/errors.ts";
import { MINUTE } from "../../base/time.ts";
import type { Adapter } from "../../harness/adapter.ts";
import { exec } from "../../proc/exec.ts";
import type { Environment } from "../../proc/self.ts";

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
  const efforts = await adapter.refuseEffort(effort, model, ask);
  if (!efforts) return;
  const who = model ? `${adapter.name} with ${model}` : `${adapter.name} with its default Model`;
  const way =
    efforts.length > 0
      ? `Use one of: ${efforts.join(", ")}.`
      : `Leave out --effort and harness.${adapter.name}.effort, or name a Model that has Efforts.`;
  throw new NotTheIssuesFault(`${who} can't take the Effort "${effort}". ${way}`);
}
