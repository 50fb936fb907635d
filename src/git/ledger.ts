import { rmSync } from "node:fs";
import { readIfPresent, replaceFile } from "../base/files.ts";
import { ledgerPath } from "../config/paths.ts";
import { lines } from "./git.ts";

const PUSHED = "pushed";

/**
 * The commits that this home's Runs made on an Issue branch. Authors and dates are easy to forge, so only this tells
 * them from other people's. It outlives the Commands and the cache; without it every commit counts as someone else's.
 */
export class Ledger {
  readonly #path: string;

  constructor(repository: string, branch: string) {
    this.#path = ledgerPath(repository, branch);
  }

  /** Note commits before they are pushed, so that a crash can't make strangers of them. */
  noteMade(commits: string[]): Promise<void> {
    return this.#add(commits);
  }

  notePushed(): Promise<void> {
    return this.#add([PUSHED]);
  }

  /** Whether the branch on GitHub, which is at `tip`, is one that this home pushed. */
  madeBranch(tip: string): boolean {
    const entries = this.#read();
    return entries.has(PUSHED) || entries.has(tip);
  }

  strangersAmong(commits: string[]): string[] {
    const entries = this.#read();
    return commits.filter((commit) => !entries.has(commit));
  }

  remove(): void {
    rmSync(this.#path, { force: true });
  }

  async #add(entries: string[]): Promise<void> {
    const known = this.#read();
    const all = known.union(new Set(entries));
    if (all.size > known.size) await replaceFile(this.#path, `${[...all].join("\n")}\n`);
  }

  #read(): Set<string> {
    return new Set(lines(readIfPresent(this.#path) ?? ""));
  }
}
