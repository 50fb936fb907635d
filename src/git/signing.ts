// A confined agent holds no key, so its commits are made again, signed, in the cache.
import { Unavailable } from "../base/errors.ts";
import { MINUTE } from "../base/time.ts";
import { type GitConfig, type GitContext, git, gitComplaint, tryGit } from "./git.ts";

const DEADLINE = MINUTE;

/** Signs `commits`, which have parents before children. Returns each one's new id. */
export async function sign(
  context: GitContext,
  cache: string,
  commits: string[],
  config: GitConfig,
): Promise<Map<string, string>> {
  const signed = new Map<string, string>();
  for (const commit of commits) {
    const text = await git(context, cache, ["cat-file", "commit", commit]);
    const [header = "", ...paragraphs] = text.split("\n\n");
    const values = (name: string): string[] => header.match(new RegExp(`(?<=^${name} ).*`, "gm")) ?? [];
    const parents = values("parent").map((parent) => signed.get(parent) ?? parent);
    const [, name, email, date] = /^(.*) <(.*)> (.*)$/.exec(values("author")[0] ?? "") ?? [];
    const args = ["commit-tree", "-S", ...parents.flatMap((parent) => ["-p", parent]), ...values("tree")];
    const result = await tryGit(context, cache, args, {
      input: `${paragraphs.join("\n\n")}\n`,
      env: { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_AUTHOR_DATE: date },
      timeout: DEADLINE,
      config,
    });
    if (result.code !== 0) {
      throw new Unavailable(`the commits can't be signed (${gitComplaint(args, result)}). Unlock the signing key`);
    }
    signed.set(commit, result.stdout.trim());
  }
  return signed;
}
