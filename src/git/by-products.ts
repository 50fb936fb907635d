// Files that a program such as `setup` or a hook has left in a Workspace. While they stay as they are, they are not work.
import { lstatSync } from "node:fs";
import { join } from "node:path";
import { filesIn } from "./ignored-work.ts";

/** Each path, as `git status` gives it, with its fingerprint. */
export type ByProducts = Record<string, string>;

export function asByProducts(workspace: string, paths: string[]): ByProducts {
  return Object.fromEntries(paths.map((path) => [path, fingerprintOf(workspace, path)]));
}

export function withoutByProducts(workspace: string, paths: string[], known: ByProducts): string[] {
  return paths.filter((path) => !Object.hasOwn(known, path) || known[path] !== fingerprintOf(workspace, path));
}

function fingerprintOf(workspace: string, path: string): string {
  const files = path.endsWith("/") ? [...filesIn(workspace, path)].sort() : [path];
  const facts = files.map((file) => {
    const stats = lstatSync(join(workspace, file), { throwIfNoEntry: false });
    return `${file} ${stats?.size} ${stats?.mtimeMs}`;
  });
  return Bun.SHA256.hash(facts.join("\n"), "hex");
}
