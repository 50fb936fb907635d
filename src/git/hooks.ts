// The driver pushes from the cache, with hooks off. So it runs a Workspace's pre-push hooks itself, beforehand.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { formatDuration } from "../base/time.ts";
import { type ExecResult, exec } from "../proc/exec.ts";
import { throwIfNotStarted } from "../sandbox/bwrap.ts";
import { lines } from "./git.ts";
import type { Workspace } from "./workspace.ts";

/** Where repositories keep a hook that something has to install first. */
const COMMITTED = [".husky/pre-push", ".githooks/pre-push"];

/** Prints the repository's own, unless that is the user's, and the user's. Their hashes go to stderr. */
const FIND = `
cd "$1" && own=$(git rev-parse --git-path hooks/pre-push) || exit
case $own in /*) ;; *) own=$1/$own ;; esac
[ "$own" -ef "$2" ] && own=
for hook in "$own" "$2"; do
  [ ! -x "$hook" ] || { echo "$hook"; git hash-object --no-filters "$hook" >&2; }
done
[ ! -f .husky/pre-push ] || git hash-object --no-filters .husky/pre-push >&2`;

const RUN = `cd "$1" && printf '%s\\n' "$4" | "$2" origin "$3" 2>&1`;

const NONE_FOUND = { code: 0, stdout: "", stderr: "" };

export interface Hooks {
  paths: string[];
  /** Changes when they do. */
  hash: string;
  /** One that the repository has, where none is installed. */
  uninstalled: string | undefined;
}

export interface Push {
  url: string;
  commit: string;
  /** Where the branch is on GitHub, if it is there. */
  from: string | null;
}

export async function findPrePushHooks(workspace: Workspace): Promise<Hooks> {
  const users = workspace.git.context.user.prePushHook ?? "";
  const { code, stdout, stderr } =
    users || workspace.mayHaveHooks() ? await shell(workspace, FIND, [users]) : NONE_FOUND;
  if (code !== 0) throw new Failure(`the pre-push hooks can't be found: ${oneLine(stderr)}`);
  const paths = lines(stdout);
  const committed = COMMITTED.find((path) => existsSync(join(workspace.path, path)));
  const uninstalled = paths.every((path) => path === users) ? committed : undefined;
  return { paths, hash: Bun.SHA256.hash(stderr, "hex"), uninstalled };
}

/** What the first one said that refused the push or didn't finish. */
export async function runPrePushHooks(
  workspace: Workspace,
  { paths }: Hooks,
  { url, commit, from }: Push,
): Promise<{ output: string; timedOut: boolean } | undefined> {
  const ref = `refs/heads/${workspace.branch}`;
  const update = `${ref} ${commit} ${ref} ${from ?? "0".repeat(commit.length)}`;
  for (const hook of paths) {
    const deadline = formatDuration(workspace.git.context.deadlineMs());
    const { code, stdout, timedOut = false } = await shell(workspace, RUN, [hook, url, update]);
    const how = timedOut ? `did not finish within ${deadline}` : `exited with ${code}`;
    if (code !== 0) return { output: `${stdout.trim()}\n(It ${how}.)`.trim(), timedOut };
  }
  return undefined;
}

async function shell(workspace: Workspace, script: string, args: string[]): Promise<ExecResult> {
  const timeout = workspace.git.context.deadlineMs();
  const result = await workspace.git.launching("the pre-push hook", ({ prefix, env, signal }) =>
    exec([...prefix, "/bin/sh", "-c", script, "pre-push", workspace.path, ...args], {
      cwd: "/",
      // git-lfs's own hook would upload, which takes the token. The driver does that.
      env: { ...env, GIT_LFS_SKIP_PUSH: "1", GIT_TERMINAL_PROMPT: "0" },
      signal,
      timeout,
      onlyEnd: true,
    }),
  );
  throwIfNotStarted(result);
  return result;
}
