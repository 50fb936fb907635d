import { existsSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { isPlainPath } from "../sandbox/untrusted.ts";
import type { GitConfig } from "./git.ts";

/** The text of a git config file. Writing it whole is one step, where `git config` would be a process per key. */
export function configText(config: GitConfig): string {
  const entries = config.map(([key, value]) => {
    const [section, ...rest] = key.split(".");
    const name = rest.pop();
    const quoted = value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n");
    return `[${section}${rest.length > 0 ? ` "${rest.join(".")}"` : ""}]\n\t${name} = "${quoted}"\n`;
  });
  return entries.join("");
}

/** git leaves these when it is killed. Call only while nothing else may be writing to the repository. */
export function removeStaleLocks(gitDir: string): void {
  const folders = ["refs", "logs", "modules"].filter(
    (name) => isPlainPath(gitDir, name) && existsSync(join(gitDir, name)),
  );
  if (!statSync(gitDir, { throwIfNoEntry: false })?.isDirectory()) return;
  for (const pattern of ["*.lock", ...folders.map((name) => `${name}/**/*.lock`)]) {
    for (const path of new Bun.Glob(pattern).scanSync(gitDir)) {
      if (isPlainPath(gitDir, path)) rmSync(join(gitDir, path), { force: true });
    }
  }
}
