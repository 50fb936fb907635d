// What links one issue to others: its blockers, its sub-issues and the pull requests that close it.

import * as v from "valibot";
import { dependenciesIn } from "../markdown/dependencies.ts";
import type { Repo } from "./client.ts";
import { parseIssueRef, sameName } from "./issue-ref.ts";
import { Issue, readIssueAgain } from "./issues.ts";
import { onRefusal } from "./transport.ts";

export interface IssuePlace {
  repository: string;
  issue: number;
}

const PULLS_QUERY = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issue(number: $number) {
      closedByPullRequestsReferences(first: 50, includeClosedPrs: true) {
        nodes { number state baseRefName mergeCommit { oid } headRepository { nameWithOwner } }
      }
    }
  }
}`;

const Closing = v.object({
  number: v.number(),
  state: v.string(),
  baseRefName: v.string(),
  mergeCommit: v.nullish(v.object({ oid: v.string() })),
  headRepository: v.nullish(v.object({ nameWithOwner: v.string() })),
});

export interface ClosingPull {
  number: number;
  base: string;
  /** Null while it is open. */
  merge: { commit: string | undefined } | null;
}

/** From GitHub's own dependencies, which an older Enterprise Server lacks, and from its text. */
export async function blockersOf({ client, name }: Repo, issue: Issue): Promise<IssuePlace[]> {
  const path = `/repos/${name}/issues/${issue.number}/dependencies/blocked_by`;
  const linked = await client.list(path, Issue).catch(onRefusal([404, 410], []));
  const written = dependenciesIn(issue.body).map(({ repository = name, issue: number }) => ({
    repository,
    issue: number,
  }));
  return [...new Map([...linked.map(placeOf), ...written].map((one) => [labelOf(one).toLowerCase(), one])).values()];
}

/** Closed ones too. */
export async function subIssuesOf({ client, name }: Repo, issue: Issue): Promise<Issue[]> {
  if (!issue.sub_issues_summary?.total) return [];
  return client.list(`/repos/${name}/issues/${issue.number}/sub_issues`, Issue);
}

/** Of sub-issues, as on GitHub. */
export const MOST_LEVELS = 8;

/** In its own repository, the nearest first. */
export async function parentsOf(repo: Repo, issue: Issue): Promise<Issue[]> {
  const parents: Issue[] = [];
  while (parents.length < MOST_LEVELS) {
    const [, name = "", number] =
      /repos\/(.+)\/issues\/(\d+)$/.exec((parents.at(-1) ?? issue).parent_issue_url ?? "") ?? [];
    const parent = sameName(name, repo.name) ? await readIssueAgain(repo, Number(number)) : undefined;
    if (typeof parent !== "object") break;
    parents.push(parent);
  }
  return parents;
}

/** Those that are merged, or open from a branch of its own repository. Anyone's fork can claim to close it. */
export async function closingPulls(repo: Repo, number: number): Promise<ClosingPull[]> {
  const [owner, name] = repo.name.split("/");
  const Pulls = v.object({ closedByPullRequestsReferences: v.object({ nodes: v.array(v.nullable(Closing)) }) });
  const Reply = v.object({ repository: v.object({ issue: Pulls }) });
  const { issue } = (await repo.client.query(PULLS_QUERY, { owner, name, number }, Reply)).repository;
  return issue.closedByPullRequestsReferences.nodes.flatMap((pull) => {
    const isOpenHere = pull?.state === "OPEN" && sameName(pull.headRepository?.nameWithOwner ?? "", repo.name);
    if (!pull || !(isOpenHere || pull.state === "MERGED")) return [];
    return {
      number: pull.number,
      base: pull.baseRefName,
      merge: isOpenHere ? null : { commit: pull.mergeCommit?.oid },
    };
  });
}

export function placeOf({ html_url, number }: Issue): IssuePlace {
  return { repository: parseIssueRef(html_url)?.repository ?? "", issue: number };
}

export function labelOf({ repository, issue }: IssuePlace): string {
  return `${repository}#${issue}`;
}
