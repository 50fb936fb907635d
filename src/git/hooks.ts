// The driver pushes from the cache, with hooks off. So it runs a Workspace's pre-push hooks itself, beforehand.
import { formatDuration } from "../base/time.ts";
import { exec } from "../proc/exec.ts";
import { throwIfNotStarted } from "../sandbox/bwrap.ts";
import type { Workspace } from "./workspace.ts";

/** The repository's own, which is the user's where it has set no other folder, and then the user's. */
const SCRIPT = `
cd "$1" || exit
own=$(git rev-parse --path-format=absolute --git-path hooks/pre-push) || exit
[ "$own" -ef "$2" ] && own=
for hook in "$own" "$2"; do
  [ ! -x "$hook" ] || printf '%s\\n' "$4" | "$hook" origin "$3" 2>&1 || exit
done`;

export interface Push {
  url: string;
  commit: string;
  /** Where the branch is on GitHub, if it is there. */
  from: string | null;
}

/** What a hook said, if it refused the push or didn't finish. */
export async function prePushRefusal(workspace: Workspace, { url, commit, from }: Push): Promise<string | undefined> {
  const { user, deadlineMs } = workspace.git.context;
  const ref = `refs/heads/${workspace.branch}`;
  const update = `${ref} ${commit} ${ref} ${from ?? "0".repeat(commit.length)}`;
  const args = [workspace.path, user.prePushHook ?? "", url, update];
  const timeout = deadlineMs();
  const result = await workspace.git.launching("the pre-push hook", ({ prefix, env, signal }) =>
    exec([...prefix, "/bin/sh", "-c", SCRIPT, "pre-push", ...args], {
      cwd: "/",
      // git-lfs's own hook would upload, which takes the token. The driver does that.
      env: { ...env, GIT_LFS_SKIP_PUSH: "1", GIT_TERMINAL_PROMPT: "0" },
      ...{ signal, timeout, onlyEnd: true },
    }),
  );
  throwIfNotStarted(result);
  const said = `${result.stdout}${result.stderr}`.trim();
  if (result.timedOut) return `${said}\n(It did not finish within ${formatDuration(timeout)}.)`.trim();
  return result.code === 0 ? undefined : said || `(It exited with ${result.code}.)`;
}
