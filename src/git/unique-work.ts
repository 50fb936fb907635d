// What removing a Workspace would lose.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { count, someOf } from "../base/text.ts";
import { lines } from "./git.ts";
import type { Workspace } from "./workspace.ts";

/** What installing, building and testing make. Any other ignored file may be source that a pattern caught by mistake. */
const MADE_FOLDERS = `node_modules bower_components vendor venv env __pycache__ site-packages Pods deps _build
  build dist out output target bin obj coverage htmlcov tmp temp log logs test-results playwright-report`.split(/\s+/);
const MADE_FILES =
  /\.(log|tmp|map|tsbuildinfo|py[cod]|[oad]|so|dylib|dll|exe|class|jar|wasm|tgz|out|lcov|lock|egg-info)$|(^|\/)(package-lock\.json|pnpm-lock\.yaml)$/;

/** What is known to be on GitHub. */
export interface Elsewhere {
  /** From the Ledger, if there is one. */
  commits: string[];
  tags(): Promise<string[]>;
}

/** In words; undefined if nothing. */
export async function uniqueWork(workspace: Workspace, elsewhere: Elsewhere): Promise<string | undefined> {
  const { git, path } = workspace;
  const status = ["status", "--porcelain", "-z", "--no-renames", "--ignored", "--untracked-files=normal"];
  const result = await git.try(["--no-optional-locks", ...status, "--ignore-submodules=none"]);
  if (result.code !== 0) return "files outside any git repository that can be read";
  const entries = result.stdout.split("\0").filter(Boolean);
  const files = entries.filter((entry) => !entry.startsWith("!!")).map((entry) => entry.slice(3));
  const ignored = entries.flatMap((entry) => (entry.startsWith("!!") ? entry.slice(3) : [])).filter(mayBeWork);
  const [commits, nested] = await Promise.all([commitsOnlyHere(workspace, elsewhere), nestedRepositories(workspace)]);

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

/** Tools keep their own things under names that begin with a dot. */
function mayBeWork(path: string): boolean {
  const names = path.split("/").filter(Boolean);
  const isToolsOwn = names.some((name) => name.startsWith(".") && !name.startsWith(".env"));
  return !isToolsOwn && !MADE_FOLDERS.includes(names.at(-1) ?? "") && !MADE_FILES.test(names.join("/"));
}

async function commitsOnlyHere({ git, history, branch }: Workspace, elsewhere: Elsewhere): Promise<number> {
  const [all, unknown] = await Promise.all([
    git.run(["rev-list", "--all", "--not", "--remotes"]).then(lines),
    // The agent can make any commit look as if it came from GitHub.
    elsewhere.commits.length > 0 ? history.commitsOnlyIn([`refs/heads/${branch}`], elsewhere.commits) : [],
  ]);
  const untagged = all.length > 0 ? await history.commitsOnlyIn(all, await elsewhere.tags()) : [];
  return new Set(all).intersection(new Set(untagged)).union(new Set(unknown)).size;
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
