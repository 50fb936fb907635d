import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { home } from "../config/paths.ts";

/** An empty repository, for git commands that need one. It lies in the home, since `includeIf` can go by that. */
export function scratchRepository(): Disposable & { path: string } {
  const path = mkdtempSync(join(existsSync(home()) ? home() : tmpdir(), "thirdshift-scratch-"));
  for (const folder of ["objects", "refs"]) mkdirSync(join(path, folder));
  writeFileSync(join(path, "HEAD"), "ref: refs/heads/main\n");
  return { path, [Symbol.dispose]: () => rmSync(path, { recursive: true, force: true }) };
}
