// What removing a Workspace would lose.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { count, someOf } from "../base/text.ts";
import { type ByProducts, withoutByProducts } from "./by-products.ts";
import { lines } from "./git.ts";
import { ignoredWork } from "./ignored-work.ts";
import { isInstalled } from "./leftovers.ts";
import { FROM_GITHUB, type Workspace } from "./workspace.ts";

/** What is known to be on GitHub. */
export interface Elsewhere {
  /** From the Ledger, if there is one. */
  commits: string[];
  tags(): Promise<string[]>;
}

/** In words; undefined if nothing. */
export async function uniqueWork(
  workspace: Workspace,
  elsewhere: Elsewhere,
  byProducts: ByProducts = {},
): Promise<string | undefined> {
  const { path } = workspace;
  if (!existsSync(join(path, ".git"))) return "files outside any git repository";
  const [status, commits, nested] = await Promise.all([
    workspace.status(),
    commitsOnlyHere(workspace, elsewhere),
    nestedRepositories(workspace),
  ]);
  const files = withoutByProducts(
    path,
    status.changed.filter((one) => !isInstalled(workspace, one)),
    byProducts,
  );
  const ignored = withoutByProducts(path, ignoredWork(path, status.ignored), byProducts);

  const found = [
    files.length > 0 && `uncommitted files (${someOf(files, 5)})`,
    ignored.length > 0 && `files that git ignores (${someOf(ignored, 5)})`,
    commits > 0 && `${count(commits, "commit")} not on GitHub`,
    nested.length > 0 && `a repository of its own (${someOf(nested, 5)})`,
    existsSync(join(path, ".git/worktrees")) && "linked worktrees",
    (await submodulesHoldCommits(workspace)) && "commits in a submodule",
  ];
  return found.filter(Boolean).join(" and ") || undefined;
}

async function commitsOnlyHere(workspace: Workspace, elsewhere: Elsewhere): Promise<number> {
  const { git, history, branch } = workspace;
  const tip = workspace.looseTip() ?? `refs/heads/${branch}`;
  const [notFetched, notInLedger] = await Promise.all([
    git.run(["rev-list", "--all", "--not", ...FROM_GITHUB]).then(lines),
    // The agent can make any commit look as if it came from GitHub.
    elsewhere.commits.length > 0 ? history.commitsOnlyIn([tip], elsewhere.commits) : [],
  ]);
  const notTagged = new Set(
    notFetched.length > 0 ? await history.commitsOnlyIn(notFetched, await elsewhere.tags()) : [],
  );
  return new Set([...notFetched.filter((commit) => notTagged.has(commit)), ...notInLedger]).size;
}

/** `git add` takes in only the id of its commit, and a submodule's would be under `.git/modules`. */
async function nestedRepositories({ git, path }: Workspace): Promise<string[]> {
  const entries = (await git.run(["ls-files", "--stage", "-z"])).split("\0");
  const links = entries.flatMap((entry) => (entry.startsWith("160000 ") ? entry.replace(/^.*?\t/, "") : []));
  return links.filter((link) => existsSync(join(path, link, ".git/objects")));
}

async function submodulesHoldCommits({ git, path }: Workspace): Promise<boolean> {
  if (!existsSync(join(path, ".git/modules"))) return false;
  const unpushed = ["git", "rev-list", "-1", "--all", "--not", "--remotes", "--tags"];
  return (await git.run(["submodule", "--quiet", "foreach", "--recursive", ...unpushed])) !== "";
}
