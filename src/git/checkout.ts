import { appendFileSync, existsSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Failure, messageOf, Unavailable } from "../base/errors.ts";
import { makeFolder } from "../base/files.ts";
import { isPlainPath, readPlainFile, writePlainFile } from "../sandbox/untrusted.ts";
import type { Cache } from "./cache.ts";
import { configText } from "./files.ts";
import { type GitConfig, type GitContext, git, tryGit } from "./git.ts";
import type { GitIdentity } from "./user-settings.ts";

export interface Checkout {
  path: string;
  branch: string;
  /** The commit to check out, already in the cache. */
  start: string;
  baseBranch: string;
  baseTip: string;
  identity: GitIdentity;
}

const LFS_FILTER: GitConfig = [
  ["filter.lfs.process", "git-lfs filter-process"],
  ["filter.lfs.clean", "git-lfs clean -- %f"],
  ["filter.lfs.smudge", "git-lfs smudge -- %f"],
  ["filter.lfs.required", "true"],
];

/** Makes a Workspace under another name and renames it when whole, so one that exists is never half made. */
export async function checkOut(context: GitContext, cache: Cache, checkout: Checkout): Promise<void> {
  const { path, branch, start, baseBranch, baseTip, identity } = checkout;
  const draft = `${path}.making`;
  rmSync(draft, { recursive: true, force: true });
  makeFolder(draft);

  await git(context, draft, ["init", "--quiet", "--template=", `--initial-branch=${branch}`]);
  borrowObjects(draft, cache.path);
  const lfs = await fetchLfsFiles(context, cache, start);
  const config: GitConfig = [
    ["core.fsync", "committed"],
    ["user.name", identity.name],
    ["user.email", identity.email],
    ["remote.origin.url", cache.remote.url],
    ["remote.origin.pushurl", "/dev/null/thirdshift-does-the-pushing"],
    ["remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*"],
    ...(lfs ? LFS_FILTER : []),
  ];
  appendFileSync(join(draft, ".git/config"), configText(config));

  // Builds take their version from the tags.
  const [tags] = await Promise.all([
    cache.tagsIn(baseTip),
    git(context, draft, ["checkout", "--quiet", "--no-recurse-submodules", "-B", branch, start]),
  ]);
  const refs = [`${baseTip} refs/remotes/origin/${baseBranch}`, tags];
  writeFileSync(join(draft, ".git/packed-refs"), `${refs.filter(Boolean).join("\n")}\n`);
  // No agent has been here yet, so this git may hold the token.
  if (existsSync(join(draft, ".gitmodules"))) await checkOutSubmodules(context, cache, draft);
  renameSync(draft, path);
}

/** False if the folder for that is not the Workspace's own, but a link to somewhere else. */
export function borrowObjects(workspace: string, cache: string): boolean {
  const isOwn = isPlainPath(workspace, ".git/objects/info") && existsSync(join(workspace, ".git/objects"));
  const [path, text] = [join(workspace, ".git/objects/info/alternates"), `${join(cache, "objects")}\n`];
  if (isOwn && readPlainFile(path) !== text) writePlainFile(path, text);
  return isOwn;
}

/** Gets a commit's LFS files into the cache. False if it has none. */
export async function fetchLfsFiles(context: GitContext, cache: Cache, commit: string): Promise<boolean> {
  if (!(await cache.usesLfs(commit))) return false;
  if (!(await hasLfs(context))) throw new Unavailable("The repository uses Git LFS. Install git-lfs on this host.");
  await cache.fetchLfs(commit);
  return true;
}

async function checkOutSubmodules(context: GitContext, cache: Cache, workspace: string): Promise<void> {
  const lfs = (await hasLfs(context)) ? LFS_FILTER.flatMap(([key, value]) => ["-c", `${key}=${value}`]) : [];
  try {
    await cache.remote.git(workspace, [...lfs, "submodule", "--quiet", "update", "--init", "--recursive"]);
  } catch (error) {
    // GitHub comes back, so it is waited for. Another host may be gone for good.
    const message = messageOf(error);
    const passing = message.includes(`'${new URL("/", cache.remote.url)}`) || message.endsWith("was killed");
    throw passing || context.signal.aborted ? error : new Failure(`a submodule can't be fetched: ${message}`);
  }
  if (lfs.length === 0) return;
  const install = ["git", "lfs", "install", "--local", "--skip-repo"];
  await git(context, workspace, ["submodule", "--quiet", "foreach", "--recursive", ...install]);
}

async function hasLfs(context: GitContext): Promise<boolean> {
  return (await tryGit(context, "/", ["lfs", "version"])).code === 0;
}
