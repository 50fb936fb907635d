import { Failure } from "../base/errors.ts";
import { type GitContext, tryGit } from "./git.ts";

export interface GitIdentity {
  name: string;
  email: string;
}

/** Whom commits will be by. A name that git guessed from the host's doesn't count. */
export async function gitIdentity(context: GitContext): Promise<GitIdentity> {
  const { stdout } = await tryGit(context, "/", ["var", "GIT_AUTHOR_IDENT"], {
    config: [["user.useConfigOnly", "true"]],
  });
  const [, name, email] = /^(.+) <(.+)> \d+/.exec(stdout) ?? [];
  if (name && email) return { name, email };
  throw new Failure(
    'git has no identity to commit with. Set one: git config --global user.name "Your Name" && ' +
      "git config --global user.email you@example.com",
  );
}
