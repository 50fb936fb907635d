// What an issue has to wait for: its blockers, until they are completed and their work is in the Base branch.

import type { Cache } from "../../git/cache.ts";
import type { Repo } from "../../github/client.ts";
import { sameName } from "../../github/issue-ref.ts";
import { Issue } from "../../github/issues.ts";
import { isMerged, pullsFrom, readPull } from "../../github/pulls.ts";
import {
  blockersOf,
  type ClosingPull,
  closingPulls,
  type IssuePlace,
  labelOf,
  MOST_LEVELS,
  placeOf,
  subIssuesOf,
} from "../../github/relations.ts";
import { unlessRefused } from "../../github/transport.ts";

const MOST_ISSUES_FOLLOWED = 200;

export interface Blocker extends IssuePlace {
  /** `open` may yet be resolved by a Run. The others need a person. */
  is: "open" | "unmerged" | "dropped" | "unreadable" | "in a cycle";
  /** In words. */
  reason: string;
  /** Its Claim's commit, if that is all that says it is being run. */
  claim?: string;
}

/** Reads each issue once, so make a new one for each look. */
export class BlockerFinder {
  readonly #issues = new Map<string, Promise<Issue | undefined>>();
  readonly #pulls = new Map<string, Promise<ClosingPull[] | undefined>>();
  readonly #waits = new Map<string, Promise<IssuePlace[]>>();

  constructor(
    private readonly repo: Repo,
    private readonly cache: Pick<Cache, "fetch" | "contains">,
    private readonly base: string,
    private readonly branchPrefix: string,
  ) {}

  /** `parents` are those that it is run for, whose blockers are its own too. */
  async blockersOf(issue: Issue, parents: Issue[] = []): Promise<Blocker[]> {
    const named = await Promise.all([issue, ...parents].map((one) => blockersOf(this.repo, one)));
    const own = { repository: this.repo.name, issue: issue.number };
    const cycle = await this.#cycleFrom([own], named.flat(), new Set());
    if (cycle)
      return [
        {
          ...own,
          is: "in a cycle",
          reason: `its blockers go round in a cycle (${cycle.map((one) => this.#name(one)).join(" → ")})`,
        },
      ];
    // Pull requests cost a query each, so they are only asked for once nothing else is in the way.
    const blockers = await this.#judgeAll(named.flat(), false);
    return blockers.length > 0 ? blockers : this.#judgeAll(named.flat(), true);
  }

  async #judgeAll(places: IssuePlace[], withPulls: boolean, depth = 0): Promise<Blocker[]> {
    return (await Promise.all(places.map((place) => this.#judge(place, withPulls, depth)))).flat();
  }

  async #judge(place: IssuePlace, withPulls: boolean, depth: number): Promise<Blocker[]> {
    const blocker = (is: Blocker["is"], why: string): Blocker[] => [
      { ...place, is, reason: `it is blocked by ${this.#name(place)}, ${why}` },
    ];
    const issue = await this.#read(place);
    if (!issue) return blocker("unreadable", "which can't be read");
    const repo = this.#repoOf(place);
    if (issue.state === "open") {
      // GitHub leaves a parent open after its last sub-issue.
      const children = depth < MOST_LEVELS ? ((await unlessRefused(subIssuesOf(repo, issue))) ?? []) : [];
      if (children.length === 0) return blocker("open", "which is still open");
      return this.#judgeAll(children.map(placeOf), withPulls, depth + 1);
    }
    if (issue.state_reason === "not_planned" || issue.state_reason === "duplicate") {
      return blocker("dropped", `which was dropped as ${issue.state_reason.replace("_", " ")}`);
    }
    if (!withPulls) return [];

    const pulls = await this.#pulls.getOrInsertComputed(keyOfPlace(place), () =>
      unlessRefused(this.#pullsOf(repo, issue)),
    );
    if (!pulls) return blocker("unreadable", "whose pull requests can't be read");
    if (issue.pull_request && pulls.length === 0) return blocker("dropped", "which was closed without a merge");
    for (const pull of pulls) {
      if (!(await this.#hasArrived(repo, pull)))
        return blocker("unmerged", `whose pull request ${pull.number} is not in ${this.base}`);
    }
    return [];
  }

  async #pullsOf(repo: Repo, issue: Issue): Promise<ClosingPull[]> {
    // GitHub links only those into the default branch.
    const byBranch = issue.pull_request
      ? [await readPull(repo, issue.number)]
      : await pullsFrom(repo, `${this.branchPrefix}issue-${issue.number}`);
    const found = byBranch
      .filter((pull) => pull.state === "open" || isMerged(pull))
      .map((pull) => ({
        number: pull.number,
        base: pull.base.ref,
        merge: isMerged(pull) ? { commit: pull.merge_commit_sha ?? undefined } : null,
      }));
    return issue.pull_request ? found : [...found, ...(await closingPulls(repo, issue.number))];
  }

  async #hasArrived(repo: Repo, { base, merge }: ClosingPull): Promise<boolean> {
    if (!merge || repo !== this.repo || base === this.base) return merge !== null;
    const tip = await this.cache.fetch(this.base);
    return Boolean(tip && merge.commit && (await this.cache.contains(tip, merge.commit)));
  }

  /** A way from these back to the first of the path, over open issues' blockers and sub-issues. */
  async #cycleFrom(path: IssuePlace[], next: IssuePlace[], seen: Set<string>): Promise<IssuePlace[] | undefined> {
    for (const place of next) {
      if (path[0] && keyOfPlace(place) === keyOfPlace(path[0])) return [...path, place];
      if (seen.has(keyOfPlace(place)) || seen.size >= MOST_ISSUES_FOLLOWED) continue;
      seen.add(keyOfPlace(place));
      const cycle = await this.#cycleFrom([...path, place], await this.#waitsOf(place), seen);
      if (cycle) return cycle;
    }
    return undefined;
  }

  #waitsOf(place: IssuePlace): Promise<IssuePlace[]> {
    return this.#waits.getOrInsertComputed(keyOfPlace(place), async () => {
      const [issue, repo] = [await this.#read(place), this.#repoOf(place)];
      if (issue?.state !== "open" || issue.pull_request) return [];
      const [blockers = [], children = []] = await Promise.all([
        unlessRefused(blockersOf(repo, issue)),
        unlessRefused(subIssuesOf(repo, issue)),
      ]);
      return [...blockers, ...children.map(placeOf)];
    });
  }

  #read(place: IssuePlace): Promise<Issue | undefined> {
    const path = `/repos/${place.repository}/issues/${place.issue}`;
    return this.#issues.getOrInsertComputed(keyOfPlace(place), () => unlessRefused(this.repo.client.get(path, Issue)));
  }

  #repoOf({ repository }: IssuePlace): Repo {
    return sameName(repository, this.repo.name) ? this.repo : { ...this.repo, name: repository };
  }

  #name(place: IssuePlace): string {
    return sameName(place.repository, this.repo.name) ? `#${place.issue}` : labelOf(place);
  }
}

export function reasonsFor(blockers: Blocker[]): string {
  return [...new Set(blockers.map(({ reason }) => reason))].slice(0, 10).join("; ");
}

function keyOfPlace(place: IssuePlace): string {
  return labelOf(place).toLowerCase();
}
