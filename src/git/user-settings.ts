// The user's own git settings. A confined git gets only a few: others hold credentials, or name keys and programs.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import { expandTilde } from "../config/paths.ts";
import { configText } from "./files.ts";
import { type GitConfig, type GitContext, tryGit } from "./git.ts";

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

export interface UserGitSettings {
  /** The text of ~/.gitconfig in the Sandbox, and the files that it names. */
  config: string;
  paths: string[];
  signsCommits: boolean;
  /** That of every repository of the user's, which no Workspace's own settings can turn off. */
  prePushHook: string | undefined;
}

export async function readUserGitSettings(context: GitContext): Promise<UserGitSettings> {
  const wanted = `^(${[...CARRIED, "init.templatedir", "commit.gpgsign"].join("|")})$`;
  const { stdout } = await tryGit(context, "/", ["config", "-z", "--show-scope", "--get-regexp", wanted]);
  const usualIgnores = join(context.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git/ignore");
  const settings = new Map(existsSync(usualIgnores) ? [["core.excludesfile", usualIgnores]] : []);
  for (const [, scope, key = "", value = "true"] of stdout.matchAll(/([^\0]+)\0([^\0\n]+)(?:\n([^\0]*))?\0/g)) {
    // That scope holds the driver's own settings, which turn hooks off.
    if (scope !== "command") settings.set(key, expandTilde(value));
  }

  const carried: GitConfig = [...settings].filter(([key]) => CARRIED.includes(key));
  const template = settings.get("init.templatedir");
  const hooks = settings.get("core.hookspath") ?? (template && join(template, "hooks"));
  const prePushHook = hooks && isAbsolute(hooks) ? join(hooks, "pre-push") : undefined;
  return {
    config: configText([...carried, ["commit.gpgSign", "false"], ["tag.gpgSign", "false"]]),
    paths: [
      ...carried.map(([, value]) => value).filter(isAbsolute),
      ...(prePushHook ? [dirname(prePushHook), prePushHook] : []),
    ],
    signsCommits: /^(true|yes|on|1)$/i.test(settings.get("commit.gpgsign") ?? ""),
    prePushHook,
  };
}
