// A home as a release left it, in one JSON file: its files, and what GitHub and the Workspace held at that moment.
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { git } from "./git.ts";
import { ROOT, type World } from "./world.ts";

export const fixturePath = (release, name) => join(ROOT, "test/fixtures", release, `${name}.json`);

export function capture(world: World): string {
  const names = [...new Bun.Glob("**").scanSync({ cwd: world.home, dot: true })].sort();
  const workspace = world.workspace();
  const fixture = {
    home: Object.fromEntries(
      names
        .filter((name) => !/^(repos|workspaces|locks)\/|\.jsonl$/.test(name))
        .map((name) => [name, readFileSync(join(world.home, name), "utf8")]),
    ),
    github: git(world.repo.gitDir, ["fast-export", "--all"]),
    pulls: world.repo.pulls,
    rules: world.repo.rules,
    workspace: existsSync(workspace) && {
      commits: git(workspace, ["fast-export", "--all"]),
      untracked: git(workspace, ["ls-files", "--others"]).split("\n").filter(Boolean),
    },
    conversations: readdirSync(world.agent.folder).filter((name) => name.startsWith("conversation-")),
  };
  const text = JSON.stringify(fixture, null, 2).replaceAll(`\\"${hostname()}\\"`, '\\"{host}\\"');
  return `${text.replaceAll(world.dir, "{world}").replaceAll(world.github.url, "{api}")}\n`;
}

export function revive(world: World, release: string, name: string): void {
  const text = readFileSync(fixturePath(release, name), "utf8")
    .replaceAll("{world}", world.dir)
    .replaceAll("{api}", world.github.url)
    .replaceAll("{host}", hostname());
  const { home, github, pulls, rules, workspace, conversations } = JSON.parse(text);
  for (const [path, content] of Object.entries(home)) world.write(join(world.home, path), content);
  appendFileSync(join(world.home, "config.toml"), `\n${world.sandboxTable}`);
  for (const conversation of conversations) world.write(join(world.agent.folder, conversation), "");
  git(world.repo.gitDir, ["fast-import", "--quiet", "--force"], { input: `${github}\n` });
  Object.assign(world.repo, { pulls: pulls.map((pull) => ({ comments: [], threads: [], ...pull })), rules });
  if (!workspace) return;

  mkdirSync(world.workspace(), { recursive: true });
  git(world.workspace(), ["init", "--quiet", "--initial-branch=issue-7"]);
  git(world.workspace(), ["fast-import", "--quiet"], { input: `${workspace.commits}\n` });
  git(world.workspace(), ["reset", "--quiet", "--hard"]);
  for (const path of workspace.untracked) world.write(join(world.workspace(), path), "");
}
