import { dirname, isAbsolute } from "node:path";
import { Failure, Transient, Unavailable } from "../base/errors.ts";
import { clip, oneLine } from "../base/text.ts";
import { formatDuration } from "../base/time.ts";
import { type ExecResult, exec } from "../proc/exec.ts";
import { type Environment, unset } from "../proc/self.ts";
import { throwIfNotStarted } from "../sandbox/bwrap.ts";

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
  timeout?: number;
  /** What starts it in the Sandbox. */
  prefix?: string[];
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
  const { input, timeout, prefix = [] } = options;
  const env = gitEnvironment(context, cwd, options);
  const result = await exec([...prefix, "git", "-C", cwd, ...args], {
    cwd: "/",
    env,
    input,
    timeout,
    signal: context.signal,
  });
  if (prefix.length > 0) throwIfNotStarted(result);
  if (result.code === 127) throw new Unavailable(`git can't be run (${oneLine(result.stderr)}). Install git.`);
  if (result.timedOut)
    throw new Failure(`git ${verbOf(args)} did not finish within ${formatDuration(timeout ?? 0)} in ${cwd}`);
  // In a shutdown git may get its signal before the driver does, and that must not fail the Run.
  const wasKilled = result.code === null || result.code === 128 + 9 || result.code === 128 + 15;
  if (wasKilled || /died of signal/.test(result.stderr)) throw new Transient(`git ${args[0]} was killed`);
  return result;
}

/** For output that may be larger than memory. git waits while the caller doesn't read. */
export async function* streamGit(
  context: GitContext,
  cwd: string,
  args: string[],
  input: string,
): AsyncGenerator<Uint8Array> {
  await using child = Bun.spawn(["git", "-C", cwd, ...args], {
    cwd: "/",
    env: gitEnvironment(context, cwd),
    stdio: [new Blob([input]), "pipe", "ignore"],
    signal: context.signal,
    detached: true,
  });
  yield* child.stdout;
  if ((await child.exited) !== 0) throw new Transient(`git ${verbOf(args)} was cut short`);
}

function gitEnvironment(context: GitContext, cwd: string, options: GitOptions = {}): Environment {
  return {
    ...context.env,
    ...unset(REPOSITORY_VARIABLES),
    ...configVariables([...ALWAYS, ...(options.config ?? [])]),
    // A folder that lost its .git must not be taken for part of a repository above it.
    GIT_CEILING_DIRECTORIES: dirname(cwd),
    // GitHub's repositories have these ids, and the driver reads a few refs as files.
    GIT_DEFAULT_HASH: "sha1",
    GIT_DEFAULT_REF_FORMAT: "files",
    GIT_TERMINAL_PROMPT: "0",
    GIT_ASKPASS: "",
    GIT_SSH_COMMAND: context.env.GIT_SSH_COMMAND ?? "ssh -o BatchMode=yes",
    LC_ALL: "C",
    // Outside the Sandbox, a folder such as ./bin would run the repository's own files.
    ...(options.prefix?.length ? {} : { PATH: context.env.PATH?.split(":").filter(isAbsolute).join(":") }),
    ...options.env,
  };
}

/** Fails for a git too old to take its settings, and so the token, from the environment. */
export async function gitVersion(context: GitContext): Promise<string> {
  const version = /\d+\.\d+\.\d+/.exec(await git(context, "/", ["version"]))?.[0] ?? "0.0.0";
  if (Bun.semver.order(version, OLDEST_GIT) >= 0) return version;
  throw new Failure(`git ${version} is too old. Install ${OLDEST_GIT} or later.`);
}

export function gitComplaint(args: string[], result: ExecResult): string {
  const said = result.stderr.replace(/^hint:.*$/gm, "") + result.stdout;
  return `git ${verbOf(args)} failed: ${clip(oneLine(said), 600)}`;
}

export function verbOf(args: string[]): string | undefined {
  return args.find((arg) => /^[a-z][a-z-]*$/.test(arg));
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
