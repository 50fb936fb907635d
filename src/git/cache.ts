import { cpSync, existsSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { makeFolder, readIfPresent } from "../base/files.ts";
import { cachePath, lockPath } from "../config/paths.ts";
import { waitForLock } from "../proc/lock.ts";
import { configText, removeStaleLocks } from "./files.ts";
import { type GitContext, git, lines, tryGit } from "./git.ts";
import { type Remote, transferError } from "./remote.ts";

/** The bare clone that a repository's Workspaces borrow objects from, and the only way between them and GitHub. */
export class Cache {
  readonly path: string;

  constructor(
    private readonly context: GitContext,
    private readonly repository: string,
    readonly remote: Remote,
  ) {
    this.path = cachePath(repository);
  }

  /** Fetches a branch as it is on GitHub now. Returns its tip, or undefined if there is no such branch. */
  async fetch(branch: string): Promise<string | undefined> {
    using _lock = await this.#open();
    const ref = refFor(branch);
    const args = ["fetch", "--quiet", "--no-write-fetch-head", "origin", `+refs/heads/${branch}:${ref}`];
    const result = await this.remote.tryGit(this.path, args);
    if (/couldn't find remote ref/.test(result.stderr)) return undefined;
    if (result.code !== 0) throw transferError(args, result);
    return await git(this.context, this.path, ["rev-parse", "--verify", ref]);
  }

  /** Copies a commit out of a Workspace. This git holds no token: it starts one under the Workspace's settings. */
  async take(workspace: string, commit: string, branch: string): Promise<void> {
    using _lock = await this.#open();
    const refspec = `+${commit}:refs/thirdshift/${branch}`;
    await git(this.context, this.path, ["fetch", "--quiet", "--no-tags", "--no-auto-gc", workspace, refspec], {
      config: [["protocol.version", "2"]],
    });
  }

  /** Never by force. False if GitHub has commits on the branch that this one lacks. */
  async push(commit: string, branch: string): Promise<boolean> {
    const args = ["push", "--porcelain", "origin", `${commit}:refs/heads/${branch}`];
    const result = await this.remote.tryGit(this.path, args);
    if (result.code === 0) return true;
    if (/^!.*(\[rejected\]|cannot lock ref.* but expected|reference already exists)/m.test(result.stdout)) return false;
    if (/cannot lock ref.*(but expected|already exists)/.test(result.stderr)) return false;
    throw transferError(args, result);
  }

  async contains(commit: string, ancestor: string): Promise<boolean> {
    return (await tryGit(this.context, this.path, ["merge-base", "--is-ancestor", ancestor, commit])).code === 0;
  }

  mergeBase(one: string, other: string): Promise<string> {
    return git(this.context, this.path, ["merge-base", one, other]);
  }

  /** The commits in `tip` that are in none of `others`. Those of the others that aren't here are passed over. */
  async commitsOnlyIn(tip: string, others: string[]): Promise<string[]> {
    await git(this.context, this.path, ["cat-file", "-e", tip]);
    return lines(await git(this.context, this.path, ["rev-list", "--ignore-missing", tip, "--not", ...others]));
  }

  /** What `commit` changes since it left `base`. */
  async changes(base: string, commit: string): Promise<{ path: string; isSubmodule: boolean }[]> {
    const raw = await git(this.context, this.path, [
      "diff",
      "--raw",
      "--no-renames",
      "--ignore-submodules=none",
      `${base}...${commit}`,
    ]);
    return lines(raw).map((line) => ({ path: line.replace(/^.*?\t/, ""), isSubmodule: /^:\d+ 160000 /.test(line) }));
  }

  async filesIn(commit: string, folder: string): Promise<string[]> {
    return lines(await git(this.context, this.path, ["ls-tree", "--name-only", commit, `${folder}/`]));
  }

  async usesLfs(commit: string): Promise<boolean> {
    const args = ["grep", "--quiet", "-E", "^[^#]*filter=lfs", commit, "--", ":(glob)**/.gitattributes"];
    return (await tryGit(this.context, this.path, args)).code === 0;
  }

  /** A Workspace finds these files as it finds the objects it borrows. */
  async fetchLfs(commit: string): Promise<void> {
    using _lock = await this.#open();
    await this.remote.git(this.path, ["lfs", "fetch", "origin", commit]);
  }

  async pushLfs(workspace: string, commit: string): Promise<void> {
    const files = join(workspace, ".git/lfs/objects");
    if (!existsSync(files)) return;
    using _lock = await this.#open();
    for (const name of new Bun.Glob("*/*/*").scanSync(files)) {
      const copy = join(this.path, "lfs/objects", name);
      if (existsSync(copy)) continue;
      // By a rename, because a file that a crash cut short would pass for the whole.
      cpSync(join(files, name), `${copy}.tmp`);
      renameSync(`${copy}.tmp`, copy);
    }
    await this.remote.git(this.path, ["lfs", "push", "origin", commit]);
  }

  isMade(): boolean {
    return ["config", "HEAD", "objects", "refs"].every((name) => existsSync(join(this.path, name)));
  }

  /** Takes the cache's lock, and mends whatever a crash, or an agent, has left in it. */
  async #open(): Promise<Disposable> {
    const lock = await waitForLock([lockPath(`${this.repository}/cache`)], this.context.signal);
    try {
      for (const folder of ["objects", "refs"]) makeFolder(join(this.path, folder));
      removeStaleLocks(this.path);
      for (const name of ["commondir", "config.worktree"]) rmSync(join(this.path, name), { force: true });
      this.#ensure("HEAD", "ref: refs/heads/main\n");
      this.#ensure("config", this.#config());
      return lock;
    } catch (error) {
      lock[Symbol.dispose]();
      throw error;
    }
  }

  #ensure(name: string, text: string): void {
    const path = join(this.path, name);
    if (readIfPresent(path) === text) return;
    writeFileSync(`${path}.tmp`, text);
    renameSync(`${path}.tmp`, path);
  }

  #config(): string {
    return configText([
      ["core.repositoryFormatVersion", "0"],
      ["core.bare", "true"],
      ["core.fsync", "committed"],
      ["remote.origin.url", this.remote.url],
      // Workspaces borrow objects that no ref here may reach any more.
      ["gc.pruneExpire", "never"],
      ["gc.autoDetach", "false"],
      ["maintenance.autoDetach", "false"],
    ]);
  }
}

/** Flat, so that a branch `release` that was once here can't block a later `release/2`. */
export function refFor(branch: string): string {
  return `refs/heads/${branch.replaceAll("%", "%25").replaceAll("/", "%2F")}`;
}
