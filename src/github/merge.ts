import * as v from "valibot";
import { MERGE_METHODS, type MergeMethod } from "../config/schema.ts";
import type { Repo } from "./client.ts";
import type { Pull } from "./pulls.ts";
import type { Repository } from "./repository.ts";
import type { Rules } from "./rules.ts";
import { onRefusal } from "./transport.ts";

const Standing = v.object({
  reviewDecision: v.nullish(v.string()),
  isMergeQueueEnabled: v.nullish(v.boolean()),
  mergeQueueEntry: v.nullish(v.object({ state: v.string() })),
});
/** What only GraphQL tells about a pull request. */
export type Standing = v.InferOutput<typeof Standing>;

const Removals = v.object({
  timelineItems: v.nullish(v.object({ nodes: v.array(v.object({ reason: v.nullish(v.string()) })) })),
});

export function readStanding(repo: Repo, pull: Pull): Promise<Standing> {
  return queryPull(repo, pull, "reviewDecision isMergeQueueEnabled mergeQueueEntry { state }", Standing).catch(
    // An older Enterprise Server lacks these fields. A review that it requires still shows as `blocked`.
    onRefusal([422], {}),
  );
}

export async function whyDequeued(repo: Repo, pull: Pull): Promise<string | undefined> {
  const fields = `timelineItems(last: 1, itemTypes: [REMOVED_FROM_MERGE_QUEUE_EVENT]) {
    nodes { ... on RemovedFromMergeQueueEvent { reason } }
  }`;
  return (await queryPull(repo, pull, fields, Removals)).timelineItems?.nodes[0]?.reason ?? undefined;
}

/** GitHub refuses with 409 unless the head is still `commit`. */
export async function mergePull(
  { client, name }: Repo,
  pull: Pull,
  commit: string,
  method: MergeMethod,
): Promise<void> {
  await client.write("PUT", `/repos/${name}/pulls/${pull.number}/merge`, { sha: commit, merge_method: method });
}

export async function enqueuePull({ client }: Repo, pull: Pull, commit: string): Promise<void> {
  const mutation = `mutation($pullRequestId: ID!, $expectedHeadOid: GitObjectID!) {
    enqueuePullRequest(input: {pullRequestId: $pullRequestId, expectedHeadOid: $expectedHeadOid}) {
      mergeQueueEntry { state }
    }
  }`;
  await client.mutate(mutation, { pullRequestId: pull.node_id, expectedHeadOid: commit });
}

/** The methods not known to be forbidden, best first. A token with few rights isn't told the repository's. */
export function allowedMethods(repository: Repository, rules: Rules): MergeMethod[] {
  const allowed = {
    merge: repository.allow_merge_commit,
    squash: repository.allow_squash_merge,
    rebase: repository.allow_rebase_merge,
  };
  return MERGE_METHODS.filter((method) => allowed[method] !== false && rules.methods.includes(method));
}

async function queryPull<T>(repo: Repo, pull: Pull, fields: string, schema: v.GenericSchema<unknown, T>): Promise<T> {
  const [owner, name] = repo.name.split("/");
  const query = `query($owner: String!, $name: String!, $number: Int!) {
    repository(owner: $owner, name: $name) { pullRequest(number: $number) { ${fields} } }
  }`;
  const reply = v.object({ repository: v.object({ pullRequest: schema }) });
  return (await repo.client.query(query, { owner, name, number: pull.number }, reply)).repository.pullRequest as T;
}
