// Finding labelled issues, and who labelled them.

import * as v from "valibot";
import type { Repo } from "./client.ts";
import { sameName } from "./issue-ref.ts";
import { Issue } from "./issues.ts";
import { Author } from "./voices.ts";

const Event = v.object({
  id: v.number(),
  event: v.string(),
  actor: Author,
  label: v.nullish(v.object({ name: v.string() })),
  created_at: v.string(),
});
export type IssueEvent = v.InferOutput<typeof Event>;

/** The list can be minutes out of date. */
export async function labelledIssues({ client, name }: Repo, label: string): Promise<Issue[]> {
  const path = `/repos/${name}/issues?labels=${encodeURIComponent(label)}&state=open&sort=updated`;
  const issues = (await client.list(path, Issue)).filter((issue) => !issue.pull_request && hasLabel(issue, label));
  // One that is updated between two pages shows on both.
  return [...new Map(issues.map((issue) => [issue.number, issue])).values()];
}

export function hasLabel({ labels }: Issue, label: string): boolean {
  return labels.some((one) => sameName(one, label));
}

/** Oldest first. */
export async function eventsOf({ client, name }: Repo, issue: number): Promise<IssueEvent[]> {
  return (await client.list(`/repos/${name}/issues/${issue}/events`, Event)).sort((a, b) => a.id - b.id);
}

/** The last event that set the label, and those after it. Undefined until GitHub lists that, which it may do late. */
export async function sinceLabelled(
  repo: Repo,
  issue: number,
  label: string,
): Promise<{ labelled: IssueEvent; later: IssueEvent[] } | undefined> {
  const events = await eventsOf(repo, issue);
  const at = events.findLastIndex((one) => /^(un)?labeled$/.test(one.event) && sameName(one.label?.name ?? "", label));
  const labelled = events[at];
  return labelled?.event === "labeled" ? { labelled, later: events.slice(at + 1) } : undefined;
}
