const ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_AUTHOR_NAME: "colleague",
  GIT_AUTHOR_EMAIL: "colleague@example.com",
  GIT_COMMITTER_NAME: "colleague",
  GIT_COMMITTER_EMAIL: "colleague@example.com",
};

export function tryGit(cwd, args, { input, env }: { input?: string; env?: object } = {}) {
  const stdin = input === undefined ? "ignore" : Buffer.from(input);
  const result = Bun.spawnSync(["git", ...args], { cwd, stdin, env: { ...ENV, ...env } });
  return { ok: result.success, out: result.stdout.toString().trim(), err: result.stderr.toString() };
}

export function git(cwd, args, options?) {
  const { ok, out, err } = tryGit(cwd, args, options);
  if (!ok) throw new Error(`git ${args.join(" ")}: ${err}`);
  return out;
}

/** Of the git that the binary is given. */
export function isGitAtLeast(version: string) {
  const said = Bun.spawnSync([process.env.THIRDSHIFT_TEST_GIT ?? "git", "version"]).stdout.toString();
  return Bun.semver.order(/[\d.]+\d/.exec(said)[0], version) >= 0;
}
