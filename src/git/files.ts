import { rmSync } from "node:fs";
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
  for (const pattern of ["*.lock", "refs/**/*.lock", "logs/**/*.lock", "modules/**/*.lock"]) {
    for (const path of new Bun.Glob(pattern).scanSync({ cwd: gitDir, absolute: true })) rmSync(path, { force: true });
  }
}
