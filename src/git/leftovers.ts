import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { namesIn } from "../base/files.ts";
import { isPlainPath, readPlainFile } from "../sandbox/untrusted.ts";
import { pathsOf } from "./changes.ts";
import { lines } from "./git.ts";
import { FROM_GITHUB, OWN_STASHES, type Workspace } from "./workspace.ts";

/** Each is read, so with more than this they are taken for work unseen. */
const MOST_COMPARED = 200;

const INSTALLED = [
  /(^|\/)(node_modules|\.?venv|__pycache__|\.(pytest|mypy|ruff)_cache|[^/]+\.egg-info|\.[tn]ox|\.dart_tool)\/$/,
  // The rest of Yarn's folder may be work, such as a patch.
  /(^|\/)(\.pnp\.(cjs|loader\.mjs)|\.yarn\/(install-state\.gz|unplugged\/))$/,
];
/** What an install makes in a `.yarn` of which nothing is committed. */
const OF_YARN = ["install-state.gz", "unplugged", "cache"];

/** Each lockfile, with the file that it is made from. */
const MANIFESTS = new Map([
  ...["package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb"].map(
    (lockfile) => [lockfile, "package.json"] as const,
  ),
  ["Cargo.lock", "Cargo.toml"],
  ["go.sum", "go.mod"],
  ["go.work.sum", "go.mod"],
  ["pdm.lock", "pyproject.toml"],
  ["poetry.lock", "pyproject.toml"],
  ["uv.lock", "pyproject.toml"],
  ["Pipfile.lock", "Pipfile"],
  ["Gemfile.lock", "Gemfile"],
  ["composer.lock", "composer.json"],
  ["deno.lock", "deno.json"],
  ["mix.lock", "mix.exs"],
  ["pubspec.lock", "pubspec.yaml"],
  ["Podfile.lock", "Podfile"],
  ["Package.resolved", "Package.swift"],
]);

/** Those of the uncommitted files that may be work. What a checkout or a mere install leaves dirty is not. */
export async function uncommittedWork(workspace: Workspace, changed: string[], baseCommit: string): Promise<string[]> {
  const dirty = changed.filter((path) => !isInstalled(workspace, path));
  if (dirty.length === 0) return [];
  const fork = (await workspace.mergeBase("HEAD", baseCommit)) ?? "HEAD";
  const touched = [...dirty, ...pathsOf(await workspace.history.changesBetween(fork, "HEAD"))];

  const work: string[] = [];
  for (const path of dirty) {
    const manifest = MANIFESTS.get(basename(path));
    // A workspace's lockfile is made from the manifests of all its packages.
    if (manifest && !touched.some((other) => basename(other) === manifest)) continue;
    if (work.length < MOST_COMPARED && (await workspace.isAsCommitted(path))) continue;
    work.push(path);
  }
  return work;
}

/** An agent stashes its changes to try the code without them, and may forget to take them back. */
export function hasStashedWork(workspace: Workspace): boolean {
  const isDrivers = (entry: string): boolean =>
    Object.values(OWN_STASHES).some((words) => entry.endsWith(`: ${words}`));
  return !reflogOf(workspace, "refs/stash").every(isDrivers);
}

/** True if the agent has been on another branch, and some branch has commits that the Issue branch lacks. */
export async function hasSideBranch(workspace: Workspace): Promise<boolean> {
  const visited = reflogOf(workspace, "HEAD").flatMap(
    (entry) => /\tcheckout: moving from \S+ to (\S+)$/.exec(entry)?.[1] ?? [],
  );
  if (visited.every((name) => name === workspace.branch)) return false;
  const delivered = [await workspace.tip(), ...FROM_GITHUB];
  return (await workspace.git.run(["rev-list", "-1", "--branches", "--not", ...delivered])) !== "";
}

/** Read as a file, since it is asked for after every Session and each git costs a launch. */
function reflogOf({ path }: Workspace, ref: string): string[] {
  const log = `.git/logs/${ref}`;
  return lines((isPlainPath(path, log) && readPlainFile(join(path, log))) || "");
}

export function isInstalled(workspace: Workspace, path: string): boolean {
  const isCargos = /(^|\/)target\/$/.test(path) && existsSync(join(workspace.path, dirname(path), "Cargo.toml"));
  const isYarns =
    /(^|\/)\.yarn\/$/.test(path) && namesIn(join(workspace.path, path)).every((name) => OF_YARN.includes(name));
  return isCargos || isYarns || INSTALLED.some((pattern) => pattern.test(path));
}
