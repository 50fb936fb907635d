// The user's own git settings. A confined git gets only a few: others hold credentials, or name keys and programs.

import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import { type Failure, NotTheIssuesFault } from "../base/errors.ts";
import { cachePath, expandTilde } from "../config/paths.ts";
import { configText } from "./files.ts";
import { type GitConfig, type GitContext, tryGit } from "./git.ts";
import { scratchRepository } from "./scratch.ts";

const CARRIED = [
  "user.name",
  "user.email",
  "core.hookspath",
  "core.excludesfile",
  "core.attributesfile",
  "core.autocrlf",
  "core.eol",
  "merge.conflictstyle",
];
const READ = [...CARRIED, "author.name", "author.email", "init.templatedir", "commit.gpgsign"];

/** A repository on GitHub. `includeIf` may give it settings of its own, such as a work address. */
export interface RepositoryAddress {
  host: string;
  repository: string;
  cloneUrl?: string;
}

export interface UserGitSettings {
  /** The text of ~/.gitconfig in the Sandbox, and the files and folders that it names. */
  config: string;
  paths: string[];
  /** With these, git in the cache comes to the same settings. */
  remotes: GitConfig;
  /** Whom commits are by. A name that git would guess from the host's doesn't count. */
  identity: GitIdentity | undefined;
  signsCommits: boolean;
  /** That of every repository of the user's, which no Workspace's own settings can turn off. */
  prePushHook: string | undefined;
}

export interface GitIdentity {
  name: string;
  email: string;
}

export async function readUserGitSettings(context: GitContext, place?: RepositoryAddress): Promise<UserGitSettings> {
  const remotes = place ? remotesOf(place) : [];
  const settings = await readSettings(context, place, remotes);
  const carried: GitConfig = [...settings].filter(([key]) => CARRIED.includes(key));
  const template = settings.get("init.templatedir");
  const hooks = settings.get("core.hookspath") ?? (template && join(template, "hooks"));
  const prePushHook = hooks && isAbsolute(hooks) ? join(hooks, "pre-push") : undefined;
  const named = [...carried.map(([, value]) => value), ...(prePushHook ? [dirname(prePushHook)] : [])];
  return {
    config: configText([...carried, ["commit.gpgSign", "false"], ["tag.gpgSign", "false"]]),
    paths: named.filter((path) => isAbsolute(path) && path !== "/dev/null"),
    remotes,
    identity: identityIn(settings, context.env),
    signsCommits: /^(true|yes|on|1)$/i.test(settings.get("commit.gpgsign") ?? ""),
    prePushHook,
  };
}

export function noIdentity(): Failure {
  return new NotTheIssuesFault(
    'git has no identity to commit with. Set one: git config --global user.name "Your Name" && ' +
      "git config --global user.email you@example.com",
  );
}

/** In the cache where there is one, so that a Restore needs no room on the disk for this. */
async function readSettings(
  context: GitContext,
  place: RepositoryAddress | undefined,
  config: GitConfig,
): Promise<Map<string, string>> {
  const cache = place && cachePath(place.repository);
  const isCached = cache !== undefined && existsSync(join(cache, "HEAD"));
  using scratch = isCached ? undefined : scratchRepository();
  const args = ["config", "-z", "--show-scope", "--get-regexp", `^(${READ.join("|")})$`];
  const { stdout } = await tryGit(context, scratch?.path ?? cache ?? "/", args, { config });

  const usualIgnores = join(context.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git/ignore");
  const settings = new Map(existsSync(usualIgnores) ? [["core.excludesfile", usualIgnores]] : []);
  for (const [, scope = "", key = "", value = "true"] of stdout.matchAll(/([^\0]+)\0([^\0\n]+)(?:\n([^\0]*))?\0/g)) {
    // The others are the driver's own, which turn hooks off.
    if (["system", "global"].includes(scope)) settings.set(key, expandTilde(value));
  }
  return settings;
}

/** Each address that the user's own clone may have. */
function remotesOf({ host, repository, cloneUrl }: RepositoryAddress): GitConfig {
  const bare = [`https://${host}/${repository}`, `git@${host}:${repository}`, `ssh://git@${host}/${repository}`];
  const urls = [...bare, ...bare.map((url) => `${url}.git`), ...(cloneUrl ? [cloneUrl] : [])];
  return urls.map((url) => ["remote.as-cloned.url", url]);
}

function identityIn(settings: Map<string, string>, env: GitContext["env"]): GitIdentity | undefined {
  const name = env.GIT_AUTHOR_NAME || settings.get("author.name") || settings.get("user.name");
  const email = env.GIT_AUTHOR_EMAIL || settings.get("author.email") || settings.get("user.email");
  return name && email ? { name, email } : undefined;
}
