import { existsSync, lstatSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Failure, messageOf } from "../base/errors.ts";
import { removeTree } from "../base/files.ts";
import { isPlainPath, readPlainFile, writePlainFile } from "../sandbox/untrusted.ts";
import { removeStaleLocks } from "./files.ts";
import { gitComplaint, lines } from "./git.ts";
import { History } from "./history.ts";
import { type WorkspaceContext, WorkspaceGit } from "./workspace-git.ts";

/** Exists while the driver merges into a Workspace that was clean. */
const MERGE_NOTE = ".git/THIRDSHIFT_MERGE";

/** The refs that the driver keeps. The agent may have added remotes of its own. */
export const FROM_GITHUB = ["--remotes=origin", "--remotes=earlier"];

/** Their messages, by which they are told from an agent's. */
export const OWN_STASHES = { inTheWay: "In the way of a merge", halfMerge: "Left by a merge that was cut short" };

export interface Status {
  changed: string[];
  ignored: string[];
}

/** The checkout a Run works in. An agent may have changed anything in it: settings, hooks, refs and links. */
export class Workspace {
  readonly git: WorkspaceGit;
  readonly history: History;
  /** True from its checkout until an agent has been in it. */
  isFresh = false;

  constructor(
    context: WorkspaceContext,
    readonly path: string,
    readonly branch: string,
  ) {
    this.git = new WorkspaceGit(context, path);
    this.history = new History((args, input) => this.git.run(args, input));
  }

  exists(): boolean {
    return existsSync(this.path);
  }

  async isRepository(): Promise<boolean> {
    const hasObjects = existsSync(join(this.path, ".git/objects"));
    const looksWhole = hasObjects && this.hasOrigin() && this.#hasBranchCheckedOut() && this.looseTip() !== undefined;
    return looksWhole || (this.exists() && this.git.succeeds(["rev-parse", "--git-dir"]));
  }

  /** The tip of the Issue branch: all that is ever pushed. */
  async tip(): Promise<string> {
    return this.looseTip() ?? this.git.run(["rev-parse", "--verify", `refs/heads/${this.branch}^{commit}`]);
  }

  /** This is asked for often, and each git costs a launch. One that git has packed away isn't found so. */
  looseTip(): string | undefined {
    return /^([\da-f]{40})\n$/.exec(this.#read(`.git/refs/heads/${this.branch}`) ?? "")?.[1];
  }

  async contains(commit: string): Promise<boolean> {
    return this.git.succeeds(["merge-base", "--is-ancestor", commit, `refs/heads/${this.branch}`]);
  }

  /** True if the file's bytes are the committed ones. It can still show as changed, for its line ends. */
  async isAsCommitted(path: string): Promise<boolean> {
    const committed = await this.git.find(["rev-parse", "--quiet", "--verify", `HEAD:${path}`]);
    return committed !== undefined && committed === (await this.git.find(["hash-object", "--no-filters", "--", path]));
  }

  /** A folder that is new or ignored as a whole is one entry, which ends in a slash. */
  async status(): Promise<Status> {
    const args = ["--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--ignored=matching"];
    const read = (): Promise<string> =>
      this.git.run(["--no-optional-locks", "status", ...args, "--ignore-submodules=none"]);
    const output = await read().catch(async (error) => ((await this.#mendFor(error)) ? read() : Promise.reject(error)));
    const entries = output.split("\0").filter(Boolean);
    const { changed = [], ignored = [] } = Object.groupBy(entries, (entry) =>
      entry.startsWith("!!") ? "ignored" : "changed",
    );
    return { changed: changed.map((entry) => entry.slice(3)), ignored: ignored.map((entry) => entry.slice(3)) };
  }

  /** Changed and new files, other than those that git ignores. */
  async uncommitted(): Promise<string[]> {
    return (await this.status()).changed;
  }

  /** True while a merge, rebase or cherry-pick waits to be finished. */
  isMidMerge(): boolean {
    const signs = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "rebase-merge", "rebase-apply"];
    return signs.some((name) => existsSync(join(this.path, ".git", name)));
  }

  async conflicts(): Promise<string[]> {
    return lines(await this.git.run(["diff", "--name-only", "--diff-filter=U"]));
  }

  /** Notes where a branch is on GitHub. The commit must be in the cache. */
  async track(branch: string, commit: string): Promise<void> {
    const file = `.git/refs/remotes/origin/${branch}`;
    if (branch === this.branch && this.#isPlain(file)) return writePlainFile(join(this.path, file), `${commit}\n`);
    // A forced push may have taken commits off the Base branch, and they must not come to pass for this Run's.
    const earlier = branch === this.branch ? undefined : await this.tracked(branch);
    if (earlier && earlier !== commit) await this.git.run(["update-ref", `refs/remotes/earlier/${earlier}`, earlier]);
    await this.git.run(["update-ref", `refs/remotes/origin/${branch}`, commit]);
  }

  /** The tips of all that has come here from GitHub. */
  async received(): Promise<string[]> {
    return lines(await this.git.run(["rev-parse", ...FROM_GITHUB]));
  }

  /** Works even while the cache, and so the commit itself, is missing. */
  tracked(branch: string): Promise<string | undefined> {
    return this.git.find(["rev-parse", "--quiet", "--verify", `refs/remotes/origin/${branch}`]);
  }

  /** Every tip that these branches have had here. The agent can add to them and wipe them, so they prove no absence. */
  onceTracked(branches: string[]): string[] {
    const reflogs = branches.map((branch) => this.#read(`.git/logs/refs/remotes/origin/${branch}`) ?? "");
    return reflogs.join("").match(/(?<=^[\da-f]{40} )[\da-f]{40}/gm) ?? [];
  }

  /** False if commits that it borrowed have gone, with the cache and from GitHub. */
  isWhole(): Promise<boolean> {
    return this.git.succeeds(["rev-list", "--quiet", "--branches", "--remotes", "--"]);
  }

  mergeBase(one: string, other: string): Promise<string | undefined> {
    return this.git.find(["merge-base", one, other]);
  }

  /** Merges a commit into the Issue branch. False if that leaves conflicts to resolve. */
  async merge(commit: string, name: string): Promise<boolean> {
    if (this.isMidMerge()) return false;
    await this.#setAsideHalfMerge();
    await this.#returnToBranch();
    if ((await this.uncommitted()).length === 0 && this.#isPlain(".git"))
      writePlainFile(join(this.path, MERGE_NOTE), "");
    const args = [
      "merge",
      "--ff",
      "--no-edit",
      "--no-autostash",
      "--no-gpg-sign",
      "--no-verify-signatures",
      "-m",
      `Merge ${name} into ${this.branch}`,
      commit,
    ];
    const result = await this.git.try(args);
    if (result.code !== 0 && !this.isMidMerge()) {
      const isDirty = /would be overwritten/.test(result.stderr);
      const wayOut = isDirty ? " Run it again to have the agent commit or drop those files." : "";
      throw new Failure(gitComplaint(args, result) + wayOut);
    }
    if (this.#isPlain(".git")) rmSync(join(this.path, MERGE_NOTE), { force: true });
    // Without the token this can't reach a private submodule, which then stays at its old commit.
    if (existsSync(join(this.path, ".gitmodules"))) {
      await this.git.succeeds(["submodule", "update", "--init", "--recursive"]);
    }
    return result.code === 0;
  }

  /** Leaves the files as they are. git won't merge while anything at all is staged. */
  async unstage(paths: string[]): Promise<void> {
    const args = ["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul"];
    await this.git.run(["--literal-pathspecs", ...args], paths.join("\0"));
  }

  /** Has `status` show those of the files that an agent has hidden from it, which would block a merge all the same. */
  async unhide(among: string[]): Promise<string[]> {
    const wanted = new Set(among);
    const hidden = (await this.git.run(["ls-files", "-v", "-z"]))
      .split("\0")
      .flatMap((entry) => (/^[hsS] /.test(entry) ? entry.slice(2) : []))
      // A sparse checkout marks the files that it leaves out in the same way.
      .filter((path) => wanted.has(path) && existsSync(join(this.path, path)));
    if (hidden.length === 0) return [];
    for (const flag of ["--no-assume-unchanged", "--no-skip-worktree"]) {
      await this.git.run(["update-index", flag, "-z", "--stdin"], hidden.join("\0"));
    }
    return hidden;
  }

  /** Takes changed files out of a merge's way, and keeps them. */
  async stash(paths: string[]): Promise<void> {
    const args = ["stash", "push", "--include-untracked", "-m", OWN_STASHES.inTheWay, "--pathspec-from-file=-"];
    await this.git.run(["--literal-pathspecs", ...args, "--pathspec-file-nul"], paths.join("\0"));
  }

  /** A quick look, for what an agent may have deleted. */
  hasOrigin(): boolean {
    return this.#read(".git/config")?.includes('[remote "origin"]') ?? false;
  }

  /** False only where that is plain without asking git. */
  mayHaveHooks(): boolean {
    // Unconfined, git also reads whatever the user's settings include for this folder or branch.
    if (!this.git.context.launcher.isConfined) return true;
    const settings = `${this.#read(".git/config") ?? "include"} ${this.git.context.user.config}`;
    const places = [".git/hooks", ".git/commondir", ".husky"].map((name) => join(this.path, name));
    return (
      /hookspath|include|worktreeconfig/i.test(settings) ||
      places.some((path) => lstatSync(path, { throwIfNoEntry: false }))
    );
  }

  /** Only for a merge that no agent has worked on. */
  async abortMerge(): Promise<void> {
    await this.git.succeeds(["merge", "--abort"]);
  }

  /** Moves the Issue branch to history that a person rewrote. What it held stays reachable, so it is never pruned. */
  async moveTo(commit: string): Promise<void> {
    await this.#returnToBranch();
    const old = await this.tip();
    await this.git.run(["branch", "--force", `replaced/${old.slice(0, 12)}`, old]);
    await this.git.run(["switch", "--quiet", "--force-create", this.branch, commit]);
  }

  /** For the same files in other commits, as signing makes them. */
  async replaceTip(old: string, commit: string): Promise<void> {
    await this.git.run(["update-ref", "-m", "signed", `refs/heads/${this.branch}`, commit, old]);
  }

  /** Puts right what a Session or a crash may leave behind. Call only once their processes are gone. */
  async tidy(): Promise<void> {
    this.isFresh = false;
    this.#removeStaleLocks();
    const renamed =
      !this.looseTip() && !(await this.git.succeeds(["rev-parse", "--verify", `refs/heads/${this.branch}`]));
    if (renamed) await this.git.run(["switch", "--quiet", "--create", this.branch]);
    await this.#setAsideHalfMerge();
  }

  async isOnBranch(): Promise<boolean> {
    return this.#hasBranchCheckedOut() || (await this.git.run(["branch", "--show-current"])) === this.branch;
  }

  /** Renamed first: a half-removed Workspace would look like one full of uncommitted deletions. */
  remove(): void {
    const trash = `${this.path}.removing`;
    removeTree(trash);
    if (this.exists()) renameSync(this.path, trash);
    removeTree(trash);
  }

  /** True if the error was one that can be mended without touching a file of the work or a commit. */
  async #mendFor(error: unknown): Promise<boolean> {
    const said = messageOf(error);
    // A project's own tests can set this, when a hook runs them.
    if (said.includes("must be run in a work tree")) return this.git.succeeds(["config", "core.bare", "false"]);
    // A power cut can leave it empty.
    if (!/index file (smaller than expected|corrupt)/.test(said) || !this.#isPlain(".git/index")) return false;
    rmSync(join(this.path, ".git/index"), { force: true });
    return this.git.succeeds(["read-tree", "HEAD"]);
  }

  /** Commits on a detached HEAD get a branch first, or leaving them would lose them. */
  async #returnToBranch(): Promise<void> {
    if (await this.isOnBranch()) return;
    const stray = await this.git.run(["rev-list", "-1", "HEAD", "--not", "--branches", ...FROM_GITHUB]);
    if (stray) await this.git.run(["branch", "--force", `kept/${stray.slice(0, 12)}`, stray]);
    await this.git.run(["switch", "--quiet", this.branch]);
  }

  /**
   * A merge that was cut short leaves files that block the next. They go in a stash, in case a person's are among
   * them.
   */
  async #setAsideHalfMerge(): Promise<void> {
    if (!this.#isPlain(MERGE_NOTE) || !existsSync(join(this.path, MERGE_NOTE))) return;
    this.#removeStaleLocks();
    if (!this.isMidMerge()) {
      await this.git.run(["stash", "push", "--include-untracked", "-m", OWN_STASHES.halfMerge]);
    }
    if (this.#isPlain(".git")) rmSync(join(this.path, MERGE_NOTE), { recursive: true, force: true });
  }

  #removeStaleLocks(): void {
    if (this.#isPlain(".git")) removeStaleLocks(join(this.path, ".git"));
  }

  #hasBranchCheckedOut(): boolean {
    return this.#read(".git/HEAD") === `ref: refs/heads/${this.branch}\n`;
  }

  #read(relative: string): string | undefined {
    return this.#isPlain(relative) ? readPlainFile(join(this.path, relative)) : undefined;
  }

  #isPlain(relative: string): boolean {
    return isPlainPath(this.path, relative);
  }
}
