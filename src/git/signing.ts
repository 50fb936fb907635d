// An agent holds no key, and may forget a sign-off. So the driver makes its commits again, in the cache.
import { messageOf, Transient, Unavailable } from "../base/errors.ts";
import { MINUTE } from "../base/time.ts";
import { type GitContext, git } from "./git.ts";
import { scratchRepository } from "./scratch.ts";
import type { GitIdentity } from "./user-settings.ts";
import type { WorkspaceContext } from "./workspace-git.ts";

const SIGNING_DEADLINE = MINUTE;

export interface Signer {
  context: GitContext;
  workspace: Pick<WorkspaceContext, "user" | "deadlineMs">;
  identity: GitIdentity;
  signOff: boolean;
}

interface Commit {
  tree: string;
  parents: string[];
  /** As in the commit's header: name, address and time. */
  author: string;
  message: string;
  isSigned: boolean;
}

/** Gives the commits what they lack of a signature and a sign-off. Parents come first. Returns the ids that changed. */
export async function sign(signer: Signer, cache: string, commits: string[]): Promise<Map<string, string>> {
  const remade = new Map<string, string>();
  for (const id of commits) {
    const commit = parseCommit(await git(signer.context, cache, ["cat-file", "commit", id]));
    const parents = commit.parents.map((parent) => remade.get(parent) ?? parent);
    const message = signer.signOff ? await signedOff(signer, commit.message) : commit.message;
    const isAsWanted = Bun.deepEquals([parents, message], [commit.parents, commit.message]);
    if (isAsWanted && (commit.isSigned || !signer.workspace.user.signsCommits)) continue;
    remade.set(id, await write(signer, cache, { ...commit, parents, message }));
  }
  return remade;
}

/** Fails if the key is locked, or the signer hangs. */
export async function trySigning(signer: Signer): Promise<void> {
  using scratch = scratchRepository();
  const tree = await git(signer.context, scratch.path, ["mktree"]);
  const author = `${signer.identity.name} <${signer.identity.email}> ${Math.floor(Date.now() / 1000)} +0000`;
  await write(signer, scratch.path, { tree, parents: [], author, message: "A trial", isSigned: false });
}

function parseCommit(text: string): Commit {
  const [header = "", ...paragraphs] = text.split("\n\n");
  const values = (name: string): string[] => header.match(new RegExp(`(?<=^${name} ).*`, "gm")) ?? [];
  const [[tree = ""], [author = ""]] = [values("tree"), values("author")];
  return {
    tree,
    parents: values("parent"),
    author,
    message: paragraphs.join("\n\n"),
    isSigned: values("gpgsig").length > 0,
  };
}

function signedOff({ context, identity }: Signer, message: string): Promise<string> {
  const trailer = `Signed-off-by: ${identity.name} <${identity.email}>`;
  const args = ["interpret-trailers", "--no-divider", "--if-exists", "addIfDifferent", "--trailer", trailer];
  return git(context, "/", args, { input: `${message}\n` });
}

async function write({ context, workspace, identity }: Signer, repository: string, commit: Commit): Promise<string> {
  const { signsCommits, remotes } = workspace.user;
  const [, name, email, date] = /^(.*) <(.*)> (.*)$/.exec(commit.author) ?? [];
  const parents = commit.parents.flatMap((parent) => ["-p", parent]);
  try {
    return await git(context, repository, ["commit-tree", ...(signsCommits ? ["-S"] : []), ...parents, commit.tree], {
      input: `${commit.message}\n`,
      config: remotes,
      env: {
        GIT_AUTHOR_NAME: name,
        GIT_AUTHOR_EMAIL: email,
        GIT_AUTHOR_DATE: date,
        GIT_COMMITTER_NAME: identity.name,
        GIT_COMMITTER_EMAIL: identity.email,
      },
      timeout: Math.min(workspace.deadlineMs(), SIGNING_DEADLINE),
    });
  } catch (error) {
    if (!signsCommits || error instanceof Transient || context.signal.aborted) throw error;
    throw new Unavailable(
      `Commits can't be signed (${messageOf(error)}). Unlock the signing key, or use one that asks for nothing.`,
    );
  }
}
