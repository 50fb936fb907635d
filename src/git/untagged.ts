import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { makeFolder, removeTree } from "../base/files.ts";

const SHARED_FOLDERS = ["objects", "refs/heads", "refs/thirdshift"];

/**
 * A repository with the cache's objects and branches, but not its tags, each of which git would read twice for any
 * fetch. Nothing that a crash has left in its place counts. The caller holds the cache's lock.
 */
export function untaggedView(cache: string): { path: string } & Disposable {
  const view = join(cache, "untagged");
  removeTree(view);
  makeFolder(join(view, "refs"));
  for (const folder of SHARED_FOLDERS) makeFolder(join(cache, folder));
  for (const name of [...SHARED_FOLDERS, "config"]) symlinkSync(join(cache, name), join(view, name));
  writeFileSync(join(view, "HEAD"), "ref: refs/heads/main\n");
  return { path: view, [Symbol.dispose]: () => removeTree(view) };
}
