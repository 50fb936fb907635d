import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** An empty repository in a new folder of `parent`, for git commands that need to be in one. */
export function scratchRepository(parent: string): Disposable & { path: string } {
  const path = mkdtempSync(join(parent, "thirdshift-scratch-"));
  for (const folder of ["objects", "refs"]) mkdirSync(join(path, folder));
  writeFileSync(join(path, "HEAD"), "ref: refs/heads/main\n");
  return { path, [Symbol.dispose]: () => rmSync(path, { recursive: true, force: true }) };
}
