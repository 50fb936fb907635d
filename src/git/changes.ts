import { type GitContext, git } from "./git.ts";

/** One file's part in a diff. A new file has no `before`, and a deleted one no `after`. */
export interface Change {
  before: string | null;
  after: string | null;
  isSubmodule: boolean;
}

export async function changesBetween(context: GitContext, cwd: string, from: string, to: string): Promise<Change[]> {
  const args = ["diff-tree", "-r", "-z", "--raw", "--find-renames", "--ignore-submodules=none", from, to];
  const fields = (await git(context, cwd, args)).split("\0").values();
  const changes: Change[] = [];
  for (const header of fields) {
    const [, mode, status] = /^:\d+ (\d+) \w+ \w+ (\w)/.exec(header) ?? [];
    if (!status) continue;
    const path = fields.next().value ?? "";
    const after = status === "R" ? (fields.next().value ?? "") : path;
    changes.push({
      before: status === "A" ? null : path,
      after: status === "D" ? null : after,
      isSubmodule: mode === "160000",
    });
  }
  return changes;
}

/** A rename touches both of its paths. */
export function pathsOf(changes: Change[]): string[] {
  return [...new Set(changes.flatMap(({ before, after }) => [before, after]).filter((path) => path !== null))];
}
