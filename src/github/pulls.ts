import * as v from "valibot";
import { checked, type Repo } from "./client.ts";
import { sameName } from "./issue-ref.ts";
import { Labels } from "./issues.ts";
import { onRefusal } from "./transport.ts";

const Pull = v.object({
  number: v.number(),
  node_id: v.string(),
  html_url: v.string(),
  state: v.string(),
  title: v.nullish(v.string(), ""),
  body: v.nullish(v.string(), ""),
  draft: v.nullish(v.boolean(), false),
  labels: Labels,
  user: v.nullish(v.object({ login: v.string(), type: v.nullish(v.string()) })),
  merged_at: v.nullish(v.string()),
  head: v.object({ ref: v.string(), sha: v.string(), repo: v.nullish(v.object({ full_name: v.string() })) }),
  base: v.object({ ref: v.string() }),
  merge_commit_sha: v.nullish(v.string()),
  // A list's items lack the rest. `mergeable` is null while GitHub works it out.
  merged: v.optional(v.boolean()),
  mergeable: v.nullish(v.boolean()),
  mergeable_state: v.optional(v.string()),
});
export type Pull = v.InferOutput<typeof Pull>;

export function isMerged(pull: Pull): boolean {
  return pull.merged ?? Boolean(pull.merged_at);
}

/** GitHub's own word that no check is red, unfinished or missing, and that no rule is in the way. */
export function isClean({ mergeable_state }: Pull): boolean {
  return mergeable_state === "clean" || mergeable_state === "has_hooks";
}

export function readPull({ client, name }: Repo, number: number): Promise<Pull> {
  return client.get(`/repos/${name}/pulls/${number}`, Pull);
}

/** Every pull request from this branch of this repository, open or not. */
export async function pullsFrom({ client, name }: Repo, branch: string): Promise<Pull[]> {
  const head = encodeURIComponent(`${name.split("/")[0]}:${branch}`);
  const pulls = await client.list(`/repos/${name}/pulls?state=all&head=${head}`, Pull);
  // GitHub silently ignores a filter that it doesn't like. A null repository is a fork that was deleted.
  return pulls.filter(
    ({ head }) => head.ref === branch && head.repo !== null && sameName(head.repo?.full_name ?? name, name),
  );
}

/** The open pull requests that target this branch. */
export async function pullsInto({ client, name }: Repo, branch: string): Promise<Pull[]> {
  const pulls = await client.list(`/repos/${name}/pulls?state=open&base=${encodeURIComponent(branch)}`, Pull);
  return pulls.filter(({ base, state }) => base.ref === branch && state === "open");
}

export async function openPull(
  { client, name }: Repo,
  pull: { title: string; body: string; head: string; base: string; draft: boolean },
): Promise<Pull> {
  return checked(Pull, await client.write("POST", `/repos/${name}/pulls`, pull), "opening the pull request");
}

/** Asks for one from a branch into itself. That is never made: a token with the right is told that it is invalid. */
export function mayOpenPulls({ client, name }: Repo, branch: string): Promise<boolean> {
  return client
    .write("POST", `/repos/${name}/pulls`, { title: "Is this token let in?", head: branch, base: branch })
    .then(() => true, onRefusal([422], true))
    .catch(onRefusal([403, 404], false));
}

/** Of the last merged ones that people wrote, newest first. */
export async function recentTitles({ client, name }: Repo, most: number): Promise<string[]> {
  const path = `/repos/${name}/pulls?state=closed&sort=updated&direction=desc&per_page=${4 * most}`;
  const pulls = await client.get(path, v.array(Pull));
  return pulls
    .filter((pull) => isMerged(pull) && pull.user?.type !== "Bot")
    .slice(0, most)
    .map(({ title }) => title);
}

/** Of a login, or of a team as `organisation/slug`. Its own author can't be asked. */
export async function requestReview({ client, name }: Repo, pull: Pull, reviewer: string): Promise<void> {
  if (sameName(reviewer, pull.user?.login ?? "")) return;
  const team = reviewer.split("/")[1];
  const body = team ? { team_reviewers: [team] } : { reviewers: [reviewer] };
  await client.write("POST", `/repos/${name}/pulls/${pull.number}/requested_reviewers`, body);
}

export async function editPull(
  { client, name }: Repo,
  pull: Pull,
  change: { title?: string; body?: string; base?: string },
): Promise<void> {
  await client.write("PATCH", `/repos/${name}/pulls/${pull.number}`, change);
}

export async function markReady({ client }: Repo, pull: Pull): Promise<void> {
  await client.mutate(draftMutation("markPullRequestReadyForReview"), { pullRequestId: pull.node_id });
}

export async function markDraft({ client }: Repo, pull: Pull): Promise<void> {
  await client.mutate(draftMutation("convertPullRequestToDraft"), { pullRequestId: pull.node_id });
}

export async function deleteBranch({ client, name }: Repo, branch: string): Promise<void> {
  await client.write("DELETE", `/repos/${name}/git/refs/heads/${branch}`);
}

function draftMutation(field: string): string {
  return `mutation($pullRequestId: ID!) {
    ${field}(input: {pullRequestId: $pullRequestId}) { pullRequest { isDraft } }
  }`;
}
