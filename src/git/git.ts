import { dirname } from "node:path";
import { Failure, Transient, Unavailable } from "../base/errors.ts";
import { clip, oneLine } from "../base/text.ts";
import { type ExecResult, exec } from "../proc/exec.ts";
import { type Environment, unset } from "../proc/self.ts";

/** What git runs with. The environment holds no token. */
export interface GitContext {
  readonly env: Environment;
  readonly signal: AbortSignal;
}

export type GitConfig = [key: string, value: string][];

export interface GitOptions {
  config?: GitConfig;
  env?: Environment;
  input?: string;
}

/** Left by a hook or an alias that started thirdshift, these would point git at another repository. */
export const REPOSITORY_VARIABLES = [
  "GIT_DIR",
  "GIT_WORK_TREE",
  "GIT_INDEX_FILE",
  "GIT_COMMON_DIR",
  "GIT_OBJECT_DIRECTORY",
  "GIT_ALTERNATE_OBJECT_DIRECTORIES",
  "GIT_NAMESPACE",
  "GIT_PREFIX",
  "GIT_CONFIG",
  "GIT_CONFIG_PARAMETERS",
];

const OLDEST_GIT = "2.32.0";

const ALWAYS: GitConfig = [
  ["core.hooksPath", "/dev/null"],
  ["core.fsmonitor", "false"],
  // The user may have told git to trust no bare repository, and the cache is one.
  ["safe.bareRepository", "all"],
];

/** Runs git and returns what it printed. */
export async function git(context: GitContext, cwd: string, args: string[], options?: GitOptions): Promise<string> {
  const result = await tryGit(context, cwd, args, options);
  if (result.code !== 0) throw new Failure(gitComplaint(args, result));
  return result.stdout.trimEnd();
}

/** Runs git where a non-zero exit is an answer. */
export async function tryGit(
  context: GitContext,
  cwd: string,
  args: string[],
  options: GitOptions = {},
): Promise<ExecResult> {
  const env = {
    ...context.env,
    ...unset(REPOSITORY_VARIABLES),
    ...configVariables([...ALWAYS, ...(options.config ?? [])]),
    // A folder that lost its .git must not be taken for part of a repository above it.
    GIT_CEILING_DIRECTORIES: dirname(cwd),
    GIT_TERMINAL_PROMPT: "0",
    GIT_ASKPASS: "",
    GIT_SSH_COMMAND: context.env.GIT_SSH_COMMAND ?? "ssh -o BatchMode=yes",
    LC_ALL: "C",
    ...options.env,
  };
  const result = await exec(["git", "-C", cwd, ...args], {
    cwd: "/",
    env,
    input: options.input,
    signal: context.signal,
  });
  if (result.code === 127) throw new Unavailable(`git can't be run (${oneLine(result.stderr)}). Install git.`);
  // In a shutdown git may get its signal before the driver does, and that must not fail the Run.
  if (result.code === null || /died of signal/.test(result.stderr)) throw new Transient(`git ${args[0]} was killed`);
  return result;
}

/** Fails for a git too old to take its settings, and so the token, from the environment. */
export async function gitVersion(context: GitContext): Promise<string> {
  const version = /\d+\.\d+\.\d+/.exec(await git(context, "/", ["version"]))?.[0] ?? "0.0.0";
  if (Bun.semver.order(version, OLDEST_GIT) >= 0) return version;
  throw new Failure(`git ${version} is too old. Install ${OLDEST_GIT} or later.`);
}

export function gitComplaint(args: string[], result: ExecResult): string {
  const said = result.stderr.replace(/^hint:.*$/gm, "") + result.stdout;
  return `git ${args.find((arg) => /^[a-z-]+$/.test(arg) && !arg.startsWith("-"))} failed: ${clip(oneLine(said), 600)}`;
}

export function lines(output: string): string[] {
  return output.split("\n").filter(Boolean);
}

/** Settings passed this way reach git's own children, and stay off the command line. */
function configVariables(config: GitConfig): Environment {
  const variables: Environment = { GIT_CONFIG_COUNT: String(config.length) };
  for (const [index, [key, value]] of config.entries()) {
    variables[`GIT_CONFIG_KEY_${index}`] = key;
    variables[`GIT_CONFIG_VALUE_${index}`] = value;
  }
  return variables;
}
