import { existsSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../base/errors.ts";
import { count, someOf } from "../base/text.ts";
import { removeStaleLocks } from "./files.ts";
import { type GitContext, git, gitComplaint, lines, tryGit } from "./git.ts";
import { History } from "./history.ts";

/** The checkout a Run works in. An agent may have changed anything in it, so git here never holds the token. */
export class Workspace {
  readonly history: History = new History((args, input) => git(this.context, this.path, args, { input }));

  constructor(
    private readonly context: GitContext,
    readonly path: string,
    readonly branch: string,
  ) {}

  exists(): boolean {
    return existsSync(this.path);
  }

  async isRepository(): Promise<boolean> {
    return this.exists() && (await tryGit(this.context, this.path, ["rev-parse", "--git-dir"])).code === 0;
  }

  /** The tip of the Issue branch: all that is ever pushed. */
  tip(): Promise<string> {
    return this.#git("rev-parse", "--verify", `refs/heads/${this.branch}^{commit}`);
  }

  async contains(commit: string): Promise<boolean> {
    return this.#succeeds("merge-base", "--is-ancestor", commit, `refs/heads/${this.branch}`);
  }

  /** True if the file's bytes are the committed ones. It can still show as changed, for its line ends. */
  async isAsCommitted(path: string): Promise<boolean> {
    const committed = await this.#find("rev-parse", "--quiet", "--verify", `HEAD:${path}`);
    return committed !== undefined && committed === (await this.#find("hash-object", "--no-filters", "--", path));
  }

  /** Changed and new files, other than those that git ignores. */
  async uncommitted(): Promise<string[]> {
    const args = ["--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--ignore-submodules=none"];
    const entries = (await this.#git("--no-optional-locks", "status", ...args)).split("\0");
    return entries.filter(Boolean).map((entry) => entry.slice(3));
  }

  /** True while a merge, rebase or cherry-pick waits to be finished. */
  isMidMerge(): boolean {
    const signs = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "rebase-merge", "rebase-apply"];
    return signs.some((name) => existsSync(join(this.path, ".git", name)));
  }

  async conflicts(): Promise<string[]> {
    return lines(await this.#git("diff", "--name-only", "--diff-filter=U"));
  }

  /** Notes where a branch is on GitHub. The commit must be in the cache. */
  async track(branch: string, commit: string): Promise<void> {
    // A forced push may have taken commits off the Base branch, and they must not come to pass for this Run's.
    const earlier = branch === this.branch ? undefined : await this.tracked(branch);
    if (earlier && earlier !== commit) await this.#git("update-ref", `refs/remotes/earlier/${earlier}`, earlier);
    await this.#git("update-ref", `refs/remotes/origin/${branch}`, commit);
  }

  /** The tips of all that has come here from GitHub. */
  async received(): Promise<string[]> {
    return lines(await this.#git("rev-parse", "--remotes"));
  }

  /** Works even while the cache, and so the commit itself, is missing. */
  tracked(branch: string): Promise<string | undefined> {
    return this.#find("rev-parse", "--quiet", "--verify", `refs/remotes/origin/${branch}`);
  }

  /** Every tip that these branches have had here. The agent can add to them and wipe them, so they prove no absence. */
  async onceTracked(branches: string[]): Promise<string[]> {
    const refs = branches.map((branch) => `refs/remotes/origin/${branch}`);
    return lines((await this.#find("rev-list", "--ignore-missing", "--walk-reflogs", ...refs, "--")) ?? "");
  }

  /** False if commits that it borrowed have gone, with the cache and from GitHub. */
  isWhole(): Promise<boolean> {
    return this.#succeeds("rev-list", "--quiet", "--branches", "--remotes", "--");
  }

  mergeBase(one: string, other: string): Promise<string | undefined> {
    return this.#find("merge-base", one, other);
  }

  /** Merges a commit into the Issue branch. False if that leaves conflicts to resolve. */
  async merge(commit: string, name: string): Promise<boolean> {
    if (this.isMidMerge()) return false;
    await this.#setAsideHalfMerge();
    await this.#returnToBranch();
    if ((await this.uncommitted()).length === 0) writeFileSync(this.#mergeNote(), "");
    const args = ["merge", "--ff", "--no-edit", "--no-autostash", "-m", `Merge ${name} into ${this.branch}`, commit];
    const result = await tryGit(this.context, this.path, args);
    if (result.code !== 0 && !this.isMidMerge()) throw new Failure(gitComplaint(args, result));
    rmSync(this.#mergeNote(), { force: true });
    // Without the token this can't reach a private submodule, which then stays at its old commit.
    if (existsSync(join(this.path, ".gitmodules"))) {
      await this.#succeeds("submodule", "update", "--init", "--recursive");
    }
    return result.code === 0;
  }

  /** Only for a merge that no agent has worked on. */
  async abortMerge(): Promise<void> {
    await this.#succeeds("merge", "--abort");
  }

  /** Moves the Issue branch to history that a person rewrote. What it held stays reachable, so it is never pruned. */
  async moveTo(commit: string): Promise<void> {
    await this.#returnToBranch();
    const old = await this.tip();
    await this.#git("branch", "--force", `replaced/${old.slice(0, 12)}`, old);
    await this.#git("switch", "--quiet", "--force-create", this.branch, commit);
  }

  /** Puts right what a Session or a crash may leave behind. Call only once their processes are gone. */
  async tidy(): Promise<void> {
    removeStaleLocks(join(this.path, ".git"));
    const renamed = !(await this.#succeeds("rev-parse", "--verify", `refs/heads/${this.branch}`));
    if (renamed) await this.#git("switch", "--quiet", "--create", this.branch);
    await this.#setAsideHalfMerge();
  }

  async isOnBranch(): Promise<boolean> {
    return (await this.#git("branch", "--show-current")) === this.branch;
  }

  /** What removing the Workspace would lose, in words; undefined if all of it is on GitHub. */
  async uniqueWork(fromGitHub: string[] = []): Promise<string | undefined> {
    if (!(await this.isRepository())) return "files outside any git repository";
    const files = await this.uncommitted();
    const commits = new Set([
      ...lines(await this.#git("rev-list", "--exclude=refs/tags/*", "--all", "--not", "--remotes")),
      // The agent can make any commit look as if it came from there.
      ...(fromGitHub.length > 0 ? await this.history.commitsOnlyIn([`refs/heads/${this.branch}`], fromGitHub) : []),
    ]);
    const worktrees = lines(await this.#git("worktree", "list", "--porcelain")).filter((line) =>
      line.startsWith("worktree "),
    );
    const found = [
      files.length > 0 && `uncommitted files (${someOf(files, 5)})`,
      commits.size > 0 && `${count(commits.size, "commit")} not on GitHub`,
      worktrees.length > 1 && "linked worktrees",
      (await this.#submodulesHoldCommits()) && "commits in a submodule",
    ];
    return found.filter(Boolean).join(" and ") || undefined;
  }

  /** Renamed first: a half-removed Workspace would look like one full of uncommitted deletions. */
  remove(): void {
    const trash = `${this.path}.removing`;
    rmSync(trash, { recursive: true, force: true });
    if (this.exists()) renameSync(this.path, trash);
    rmSync(trash, { recursive: true, force: true });
  }

  /** Commits on a detached HEAD get a branch first, or leaving them would lose them. */
  async #returnToBranch(): Promise<void> {
    if (await this.isOnBranch()) return;
    const stray = await this.#git("rev-list", "-1", "HEAD", "--not", "--branches", "--remotes");
    if (stray) await this.#git("branch", "--force", `kept/${stray.slice(0, 12)}`, stray);
    await this.#git("switch", "--quiet", this.branch);
  }

  /** Exists while the driver merges into a Workspace that was clean. */
  #mergeNote(): string {
    return join(this.path, ".git/THIRDSHIFT_MERGE");
  }

  /**
   * A merge that was cut short leaves files that block the next. They go in a stash, in case a person's are among
   * them.
   */
  async #setAsideHalfMerge(): Promise<void> {
    if (!existsSync(this.#mergeNote())) return;
    removeStaleLocks(join(this.path, ".git"));
    if (!this.isMidMerge()) {
      await this.#git("stash", "push", "--include-untracked", "-m", "Left by a merge that was cut short");
    }
    rmSync(this.#mergeNote());
  }

  async #submodulesHoldCommits(): Promise<boolean> {
    if (!existsSync(join(this.path, ".git/modules"))) return false;
    const unpushed = ["git", "rev-list", "-1", "--all", "--not", "--remotes", "--tags"];
    return (await this.#git("submodule", "--quiet", "foreach", "--recursive", ...unpushed)) !== "";
  }

  #git(...args: string[]): Promise<string> {
    return git(this.context, this.path, args);
  }

  async #find(...args: string[]): Promise<string | undefined> {
    return (await tryGit(this.context, this.path, args)).stdout.trim() || undefined;
  }

  async #succeeds(...args: string[]): Promise<boolean> {
    return (await tryGit(this.context, this.path, args)).code === 0;
  }
}
