// What would be refused by GitHub, or do harm once merged.
import { someOf } from "../../base/text.ts";
import type { Cache } from "../../git/cache.ts";
import type { NewFile } from "../../git/contents.ts";
import { skipsCi } from "../../github/triggers.ts";
import { closedIssues } from "../body.ts";
import { type Finding, REWRITE, short } from "./finding.ts";

export const LARGEST_FILE = 100 * 1024 * 1024;

export function oversized(files: NewFile[], sizes: Map<string, number>): Finding[] {
  return files.flatMap(({ commit, path, blob = "" }): Finding[] => {
    const size = sizes.get(blob) ?? 0;
    if (size <= LARGEST_FILE) return [];
    const what = `${path} in commit ${short(commit)} is ${Math.ceil(size / 2 ** 20)} MiB, and GitHub refuses files over 100`;
    return [
      {
        kind: "too large a file",
        what,
        remedy: `A later commit can't take it out of history, so ${REWRITE}.`,
        effect: "stops the push",
      },
    ];
  });
}

/** `mayClose` is the one issue that a message may close. */
export function inMessage(commit: string, message: string, repository: string, mayClose: number | null): Finding[] {
  const closed = closedIssues(message, repository).filter((issue) => issue !== `#${mayClose}`);
  const faults = [
    skipsCi(message) && "says to skip CI",
    closed.length > 0 && `would close ${someOf(closed)} when it is merged`,
  ];
  return faults
    .filter((fault) => fault !== false)
    .map((fault) => ({
      kind: "a harmful commit message",
      what: `the message of commit ${short(commit)} ${fault}`,
      remedy: `To reword it, ${REWRITE}.`,
      effect: "holds the merge",
    }));
}

/** Of the whole change, since what a later commit has put right is no fault. */
export async function inChange(cache: Cache, fork: string, tip: string): Promise<Finding[]> {
  const [changes, marked] = await Promise.all([
    cache.history.changesBetween(fork, tip),
    cache.contents.withConflictMarkers(fork, tip),
  ]);
  const links = changes.flatMap(({ after, isSubmodule }) => (after && isSubmodule ? after : []));
  const submodules = links.length > 0 ? await cache.contents.submodulesOf(tip) : [];
  const dangling = links.filter((path) => !submodules.includes(path));

  const findings: Finding[] = [];
  if (marked.length > 0) {
    findings.push({
      kind: "conflict markers",
      what: `there are conflict markers in ${someOf(marked)}`,
      remedy: "Resolve those conflicts.",
      effect: "holds the merge",
    });
  }
  for (const path of dangling) {
    findings.push({
      kind: "a nested repository",
      what: `${path} is committed as a link to a repository of its own, so none of its files would be pushed`,
      remedy: "If they belong to the work, move its .git away, `git rm --cached` the link, and add the files.",
      effect: "holds the merge",
    });
  }
  // The Hold for this one comes from the pull request itself.
  if (changes.length === 0) {
    findings.push({
      kind: "a change of nothing",
      what: "the commits change no file",
      remedy: "Commit the work, or say why there is none.",
      effect: "is only told",
    });
  }
  return findings;
}
