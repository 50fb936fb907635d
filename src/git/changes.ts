export const EMPTY_FILE = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";
const SUBMODULE_MODE = "160000";

/** One file's part in a diff. A new file has no `before`, and a deleted one no `after`. */
export interface Change {
  before: string | null;
  after: string | null;
  /** The ids of the contents. That of a deleted file is all zeros. */
  blob: string;
  blobBefore: string | null;
  isSubmodule: boolean;
  isEmpty: boolean;
}

/** Reads what `git diff-tree --raw -z` prints. */
export function parseChanges(raw: string): Change[] {
  const fields = raw.split("\0").values();
  const changes: Change[] = [];
  for (const header of fields) {
    const [, modeBefore, mode, blobBefore = "", blob = "", status] =
      /^:(\d+) (\d+) (\w+) (\w+) (\w)/.exec(header) ?? [];
    if (!status) continue;
    const path = fields.next().value ?? "";
    const after = status === "R" ? (fields.next().value ?? "") : path;
    changes.push({
      before: status === "A" ? null : path,
      after: status === "D" ? null : after,
      blob,
      blobBefore: status === "A" || modeBefore === SUBMODULE_MODE ? null : blobBefore,
      isSubmodule: mode === SUBMODULE_MODE,
      isEmpty: blob === EMPTY_FILE,
    });
  }
  return changes;
}

/** A rename touches both of its paths. */
export function pathsOf(changes: Change[]): string[] {
  return [...new Set(changes.flatMap(({ before, after }) => [before, after]).filter((path) => path !== null))];
}
