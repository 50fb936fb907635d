import * as v from "valibot";
import { MERGE_METHODS, type MergeMethod } from "../config/schema.ts";
import type { Repo } from "./client.ts";
import type { Pull } from "./pulls.ts";
import type { Repository } from "./repository.ts";
import { Refusal } from "./transport.ts";

const STANDING_QUERY = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewDecision
      isMergeQueueEnabled
      mergeQueueEntry { state }
      timelineItems(last: 1, itemTypes: [REMOVED_FROM_MERGE_QUEUE_EVENT]) {
        nodes { ... on RemovedFromMergeQueueEvent { reason } }
      }
    }
  }
}`;

/** Other refusals may name the same fields, such as one for a token's scopes. */
const NOT_IN_SCHEMA = /^(Field '\w+' doesn't exist|No such type \w*MergeQueue|Argument 'itemTypes' .*invalid value)/;

const ReviewAndQueueState = v.object({
  reviewDecision: v.nullish(v.string()),
  isMergeQueueEnabled: v.nullish(v.boolean()),
  mergeQueueEntry: v.nullish(v.object({ state: v.string() })),
  /** When it last left the merge queue. */
  timelineItems: v.nullish(v.object({ nodes: v.array(v.object({ reason: v.nullish(v.string()) })) })),
});
/** What only GraphQL tells about a pull request. Unlike the rest, this costs quota each time that it is read. */
export type ReviewAndQueueState = v.InferOutput<typeof ReviewAndQueueState>;

export async function readStanding(repo: Repo, number: number): Promise<ReviewAndQueueState> {
  const [owner, name] = repo.name.split("/");
  const Reply = v.object({ repository: v.object({ pullRequest: ReviewAndQueueState }) });
  try {
    return (await repo.client.query(STANDING_QUERY, { owner, name, number }, Reply)).repository.pullRequest;
  } catch (error) {
    // An older Enterprise Server has no merge queues. A review that it requires still shows as `blocked`.
    if (error instanceof Refusal && NOT_IN_SCHEMA.test(error.reason)) return {};
    throw error;
  }
}

/** GitHub refuses with 409 unless the head is still `commit`. */
export async function mergePull(
  { client, name }: Repo,
  pull: Pull,
  commit: string,
  method: MergeMethod,
  wording: { commit_title?: string; commit_message?: string },
): Promise<void> {
  await client.write("PUT", `/repos/${name}/pulls/${pull.number}/merge`, {
    sha: commit,
    merge_method: method,
    ...wording,
  });
}

export async function enqueuePull({ client }: Repo, pull: Pull, commit: string): Promise<void> {
  const mutation = `mutation($pullRequestId: ID!, $expectedHeadOid: GitObjectID!) {
    enqueuePullRequest(input: {pullRequestId: $pullRequestId, expectedHeadOid: $expectedHeadOid}) {
      mergeQueueEntry { state }
    }
  }`;
  await client.mutate(mutation, { pullRequestId: pull.node_id, expectedHeadOid: commit });
}

export async function dequeuePull({ client }: Repo, pull: Pull): Promise<void> {
  const mutation = "mutation($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }";
  await client.mutate(mutation, { id: pull.node_id });
}

/** The methods not known to be forbidden, best first. A token with few rights isn't told the repository's. */
export function allowedMethods(repository: Repository): MergeMethod[] {
  const allowed = {
    merge: repository.allow_merge_commit,
    squash: repository.allow_squash_merge,
    rebase: repository.allow_rebase_merge,
  };
  return MERGE_METHODS.filter((method) => allowed[method] !== false);
}
