import { cpSync, existsSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { Failure } from "../base/errors.ts";
import { makeFolder, namesIn, readIfPresent, writeThenRename } from "../base/files.ts";
import { shellQuote } from "../base/text.ts";
import { cachePath, issueOfBranch, lockPath } from "../config/paths.ts";
import { waitForLock } from "../proc/wait-for-lock.ts";
import { throwIfNotStarted } from "../sandbox/bwrap.ts";
import { isPlainPath } from "../sandbox/untrusted.ts";
import { Contents } from "./contents.ts";
import { configText, removeStaleLocks } from "./files.ts";
import { type GitContext, git, gitComplaint, lines, tryGit } from "./git.ts";
import { History } from "./history.ts";
import { type Remote, transferError } from "./remote.ts";
import { untaggedView } from "./untagged.ts";
import type { Workspace } from "./workspace.ts";
import type { GitLaunch } from "./workspace-git.ts";

/** A digest of the tags as they were last fetched. */
const TAGS_NOTE = "thirdshift-tags";
const LFS_FILES = ".git/lfs/objects";

/** Another ref's update, without which a branch's must not happen. */
interface Fence {
  lease: string;
  refspec: string;
}

/** The bare clone that a repository's Workspaces borrow objects from, and the only way between them and GitHub. */
export class Cache {
  readonly path: string;
  readonly history: History = new History((args, input) => git(this.context, this.path, args, { input }));
  readonly contents: Contents;
  #taken: string | undefined;

  constructor(
    private readonly context: GitContext,
    private readonly repository: string,
    readonly remote: Remote,
  ) {
    this.path = cachePath(repository);
    this.contents = new Contents(context, this.path);
  }

  /** Fetches a branch as it is on GitHub now. Returns its tip, or undefined if there is no such branch. */
  async fetch(branch: string, tags?: "with the tags"): Promise<string | undefined> {
    const ref = refFor(branch);
    const there = await this.remote.refs([`refs/heads/${branch}`, ...(tags ? ["refs/tags/"] : [])]);
    const tip = there.get(`refs/heads/${branch}`);
    if (!tip) return undefined;
    const tagsThere = String(Bun.hash([...there].filter(([name]) => name.startsWith("refs/tags/")).join()));
    using _lock = await this.#open();
    const needsTags = tags !== undefined && readIfPresent(join(this.path, TAGS_NOTE)) !== tagsThere;
    if (!needsTags && readIfPresent(join(this.path, ref)) === `${tip}\n`) return tip;

    // Tags get moved and deleted, and an old `v1` would block a new `v1/x`.
    const refspecs = [`+refs/heads/${branch}:${ref}`, ...(needsTags ? ["--prune", "+refs/tags/*:refs/tags/*"] : [])];
    const args = ["fetch", "--quiet", "--no-write-fetch-head", "--no-tags", "--no-auto-gc", "origin", ...refspecs];
    using untagged = needsTags ? undefined : untaggedView(this.path);
    const result = await this.remote.tryGit(untagged?.path ?? this.path, args);
    if (/couldn't find remote ref/.test(result.stderr)) return undefined;
    if (result.code !== 0) throw transferError(args, result);
    // Every later fetch would open each tag's file.
    if (needsTags && namesIn(join(this.path, "refs/tags")).length > 0)
      await git(this.context, this.path, ["pack-refs"]);
    if (needsTags) this.#ensure(TAGS_NOTE, tagsThere);
    // Once in a Run is often enough for git's housekeeping.
    if (tags) await tryGit(this.context, this.path, ["gc", "--auto", "--quiet"]);
    return (
      readIfPresent(join(this.path, ref))?.trim() ??
      (await git(this.context, this.path, ["rev-parse", "--verify", ref]))
    );
  }

  /** As lines of a `packed-refs` file. */
  tagsIn(commit: string): Promise<string> {
    return git(this.context, this.path, [
      "for-each-ref",
      "--format=%(objectname) %(refname)",
      "--merged",
      commit,
      "refs/tags",
    ]);
  }

  /** The text of the files that `isWanted`, from these folders of a commit, by their paths. */
  async readFiles(commit: string, folders: string[], isWanted: RegExp): Promise<Map<string, string>> {
    const listing = await git(this.context, this.path, ["ls-tree", "-z", commit, "--", ...folders]);
    const files = listing.split("\0").flatMap((entry) => {
      const [, blob, path] = /^100\d+ blob (\w+)\t(.+)$/s.exec(entry) ?? [];
      return blob && path && isWanted.test(path) ? { blob, path } : [];
    });
    if (files.length === 0) return new Map();
    const separator = crypto.randomUUID();
    const input = files.map(({ blob }) => `${blob}\n`).join("");
    const texts = (await git(this.context, this.path, ["cat-file", `--batch=${separator}`], { input })).split(
      separator,
    );
    return new Map(files.map(({ path }, index) => [path, texts[index + 1]?.slice(1) ?? ""]));
  }

  /** Copies a commit out of a Workspace. The git that reads it there is confined, and neither holds the token. */
  async take(workspace: Workspace, commit: string): Promise<void> {
    if (this.#taken === commit) return;
    using _lock = await this.#open();
    const refspec = `+${commit}:refs/thirdshift/${workspace.branch}`;
    using untagged = untaggedView(this.path);
    const fetch = async ({ prefix, env, signal }: GitLaunch): Promise<void> => {
      const uploadPack = `--upload-pack=${[...prefix, "git", "upload-pack"].map(shellQuote).join(" ")}`;
      const args = ["fetch", "--quiet", "--no-tags", "--no-auto-gc", uploadPack, workspace.path, refspec];
      const timeout = workspace.git.context.deadlineMs();
      const result = await tryGit({ env, signal }, untagged.path, args, {
        config: [["protocol.version", "2"]],
        env: { GIT_ALLOW_PROTOCOL: "file" },
        timeout,
      });
      throwIfNotStarted(result);
      if (result.code !== 0) throw new Failure(gitComplaint(args, result));
    };
    await workspace.git.launching("git upload-pack", fetch, { withoutCaches: true });
    this.#taken = commit;
  }

  /** Only ever adds commits. False unless the branch is still at `from` on GitHub, or still absent. */
  async push(commit: string, branch: string, from: string | undefined, fence?: Fence): Promise<boolean> {
    if (from && !(await this.contains(commit, from))) return false;
    // A plain push would go through just as well after a person had purged a commit, and bring that back.
    const lease = `--force-with-lease=refs/heads/${branch}:${from ?? ""}`;
    const refspec = `${commit}:refs/heads/${branch}`;
    const updates = fence
      ? ["--atomic", lease, fence.lease, "origin", refspec, fence.refspec]
      : [lease, "origin", refspec];
    const args = ["push", "--porcelain", ...updates];
    const both = await this.remote.tryGit(this.path, args);
    if (both.code === 0) return true;
    const result = {
      ...both,
      stdout: lines(both.stdout)
        .filter((line) => !fence || !line.includes(fence.refspec))
        .join("\n"),
    };
    if (/^!.*(\[rejected\]|cannot lock ref.* but expected|reference already exists)/m.test(result.stdout)) return false;
    if (/cannot lock ref.*(but expected|already exists)/.test(result.stderr)) return false;
    throw transferError(args, result);
  }

  hasCommit(commit: string): Promise<boolean> {
    return this.contains(commit, commit);
  }

  async contains(commit: string, ancestor: string): Promise<boolean> {
    return (await tryGit(this.context, this.path, ["merge-base", "--is-ancestor", ancestor, commit])).code === 0;
  }

  mergeBase(one: string, other: string): Promise<string> {
    return git(this.context, this.path, ["merge-base", one, other]);
  }

  async hasAny(commit: string, paths: string[]): Promise<boolean> {
    return (await git(this.context, this.path, ["ls-tree", commit, "--", ...paths])) !== "";
  }

  /** The text of each workflow file, by its path. */
  workflowsIn(commit: string): Promise<Map<string, string>> {
    return this.readFiles(commit, [".github/workflows/"], /\.ya?ml$/);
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

  /** Copies a Workspace's new LFS files. One whose content isn't what its name says would spoil other Runs' checkouts. */
  async takeLfs(workspace: string): Promise<void> {
    if (!isPlainPath(workspace, LFS_FILES) || !existsSync(join(workspace, LFS_FILES))) return;
    using _lock = await this.#open();
    for (const name of new Bun.Glob("*/*/*").scanSync(join(workspace, LFS_FILES))) {
      const copy = this.lfsFile(basename(name));
      if (existsSync(copy) || !isPlainPath(workspace, `${LFS_FILES}/${name}`)) continue;
      const source = join(workspace, LFS_FILES, name);
      const hash = new Bun.CryptoHasher("sha256");
      for await (const chunk of Bun.file(source).stream()) hash.update(chunk);
      if (hash.digest("hex") === basename(name)) writeThenRename(copy, (temporary) => cpSync(source, temporary));
    }
  }

  lfsFile(id: string): string {
    return join(this.path, "lfs/objects", id.slice(0, 2), id.slice(2, 4), id);
  }

  async pushLfs(workspace: string, commit: string): Promise<void> {
    if (!existsSync(join(workspace, LFS_FILES))) return;
    await this.takeLfs(workspace);
    using _lock = await this.#open();
    await this.remote.git(this.path, ["lfs", "push", "origin", commit]);
  }

  /** Of a fetch that is under way. */
  bytesArriving(): number {
    const folder = join(this.path, "objects/pack");
    const packs = namesIn(folder).filter((name) => name.startsWith("tmp_pack"));
    return packs.reduce((sum, name) => sum + Bun.file(join(folder, name)).size, 0);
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
    if (readIfPresent(path) !== text) writeThenRename(path, (temporary) => writeFileSync(temporary, text));
  }

  #config(): string {
    return configText([
      ["core.repositoryFormatVersion", "0"],
      ["core.bare", "true"],
      ["core.fsync", "committed"],
      ["remote.origin.url", this.remote.url],
      // Workspaces borrow objects that no ref here may reach any more.
      ["gc.pruneExpire", "never"],
      // Branches are read as files, here and in the untagged view.
      ["gc.packRefs", "false"],
      ["gc.autoDetach", "false"],
      ["maintenance.autoDetach", "false"],
    ]);
  }
}

/** Where the tags that came from GitHub point. */
export async function tagsInCache(context: GitContext, repository: string): Promise<string[]> {
  return lines((await tryGit(context, cachePath(repository), ["rev-parse", "--tags"])).stdout);
}

/** For the Issue branches of issues that are done with. The commits stay, since a Workspace may have borrowed them. */
export async function removeIssueRefs(
  context: GitContext,
  repository: string,
  isInUse: (issue: number) => boolean,
): Promise<void> {
  using _lock = await waitForLock([lockPath(`${repository}/cache`)], context.signal);
  const refs = lines(
    await git(context, cachePath(repository), ["for-each-ref", "--format=%(refname)", "refs/heads", "refs/thirdshift"]),
  );
  const isSpent = (issue: number | undefined): boolean => issue !== undefined && !isInUse(issue);
  const spent = refs.filter((ref) => isSpent(issueOfBranch(ref)));
  const input = spent.map((ref) => `delete ${ref}\n`).join("");
  if (spent.length > 0) await git(context, cachePath(repository), ["update-ref", "--stdin"], { input });
}

/** Flat, so that a branch `release` that was once here can't block a later `release/2`. */
function refFor(branch: string): string {
  return `refs/heads/${branch.replaceAll("%", "%25").replaceAll("/", "%2F")}`;
}
