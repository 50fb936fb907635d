import { type Change, EMPTY_FILE, parseChanges } from "./changes.ts";
import { lines } from "./git.ts";

/** Questions about commits, for the cache and a Workspace alike. Commits that the repository lacks are passed over. */
export class History {
  constructor(private readonly git: (args: string[], input?: string) => Promise<string>) {}

  /** The commits in `tips` that are in none of `others`, newest first. */
  commitsOnlyIn(tips: string[], others: string[]): Promise<string[]> {
    return this.#walk(["--topo-order"], tips, others);
  }

  /** Likewise the contents of files, each with a path that it has. */
  async filesOnlyIn(tips: string[], others: string[]): Promise<Map<string, string>> {
    const objects = await this.#walk(["--objects-edge-aggressive", "--filter=object:type=blob"], tips, others);
    const files = objects.flatMap((line): [string, string][] => {
      const [, blob, path] = /^(\w+) (.+)/.exec(line) ?? [];
      return blob && path && blob !== EMPTY_FILE ? [[blob, path]] : [];
    });
    return new Map(files);
  }

  /** The commits of `tip` that make the same change as one that only `other` has. */
  async copiesOf(other: string, tip: string): Promise<string[]> {
    const marked = await this.git(["rev-list", "--cherry-mark", "--right-only", "--no-merges", `${other}...${tip}`]);
    return lines(marked).flatMap((line) => (line.startsWith("=") ? line.slice(1) : []));
  }

  async changesBetween(from: string, to: string): Promise<Change[]> {
    return parseChanges(
      await this.git(["diff-tree", "-r", "-z", "--raw", "--find-renames", "--ignore-submodules=none", from, to]),
    );
  }

  async #walk(options: string[], tips: string[], others: string[]): Promise<string[]> {
    if (tips.every((tip) => others.includes(tip))) return [];
    const input = [...tips, ...others.map((other) => `^${other}`)].map((revision) => `${revision}\n`).join("");
    return lines(await this.git(["rev-list", ...options, "--ignore-missing", "--stdin"], input));
  }
}
