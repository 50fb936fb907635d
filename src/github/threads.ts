// A pull request's review threads. REST has their comments, and only GraphQL knows which are resolved or hidden.

import * as v from "valibot";
import { batchesOf, inBatches } from "../base/batches.ts";
import type { Repo } from "./client.ts";
import { POST_FIELDS } from "./comments.ts";
import { unlessRefused } from "./transport.ts";
import { type Voiced, withVoices } from "./voices.ts";

const InlineComment = v.object({
  ...POST_FIELDS,
  in_reply_to_id: v.nullish(v.number()),
  pull_request_review_id: v.nullish(v.number()),
  path: v.nullish(v.string(), ""),
  /** Null once the code there has changed. */
  line: v.nullish(v.number()),
  start_line: v.nullish(v.number()),
  original_line: v.nullish(v.number()),
  original_start_line: v.nullish(v.number()),
  diff_hunk: v.nullish(v.string(), ""),
});
export type InlineComment = Voiced<v.InferOutput<typeof InlineComment>>;

const THREADS_QUERY = `query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { id isResolved comments(first: 1) { nodes { fullDatabaseId } } }
      }
    }
  }
}`;

const Thread = v.object({
  id: v.string(),
  isResolved: v.boolean(),
  comments: v.object({ nodes: v.array(v.object({ fullDatabaseId: v.union([v.string(), v.number()]) })) }),
});
const ThreadsPage = v.object({
  pageInfo: v.object({ hasNextPage: v.boolean(), endCursor: v.nullish(v.string()) }),
  nodes: v.array(Thread),
});
const ThreadsReply = v.object({ repository: v.object({ pullRequest: v.object({ reviewThreads: ThreadsPage }) }) });

const NODES_AT_ONCE = 100;

/** By the id of each thread's first comment. */
export type Threads = Map<number, { id: string; isResolved: boolean }>;

export async function readInlineComments(repo: Repo, pull: number, bots: string[]): Promise<InlineComment[]> {
  return withVoices(repo, await repo.client.list(`/repos/${repo.name}/pulls/${pull}/comments`, InlineComment), bots);
}

export async function readThreads(repo: Repo, number: number): Promise<Threads> {
  const [owner, name] = repo.name.split("/");
  const threads: Threads = new Map();
  for (let after: string | null | undefined = null; ;) {
    const reply = await repo.client.query(THREADS_QUERY, { owner, name, number, after }, ThreadsReply);
    const page: v.InferOutput<typeof ThreadsPage> = reply.repository.pullRequest.reviewThreads;
    for (const { id, isResolved, comments } of page.nodes) {
      threads.set(Number(comments.nodes[0]?.fullDatabaseId), { id, isResolved });
    }
    if (!page.pageInfo.hasNextPage) return threads;
    after = page.pageInfo.endCursor;
  }
}

/** Of these comments and reviews, those that someone has folded away as spam, outdated or resolved. */
export async function hiddenAmong({ client }: Repo, nodeIds: string[]): Promise<Set<string>> {
  const query = "query($ids: [ID!]!) { nodes(ids: $ids) { ... on Minimizable { isMinimized } } }";
  const Reply = v.object({ nodes: v.array(v.nullable(v.object({ isMinimized: v.optional(v.boolean()) }))) });
  const hidden = await inBatches(batchesOf(nodeIds.filter(Boolean), NODES_AT_ONCE), 1, async (ids) => {
    const reply = await unlessRefused(client.query(query, { ids }, Reply));
    return ids.filter((_id, at) => reply?.nodes[at]?.isMinimized);
  });
  return new Set(hidden.flat());
}

/** Through REST, which refuses while the account has a pending review. GraphQL would hide the reply in that draft. */
export async function replyInThread({ client, name }: Repo, pull: number, first: number, body: string): Promise<void> {
  await client.write("POST", `/repos/${name}/pulls/${pull}/comments`, { body, in_reply_to: first });
}

export async function resolveThread({ client }: Repo, threadId: string): Promise<void> {
  const mutation = "mutation($threadId: ID!) { resolveReviewThread(input: {threadId: $threadId}) { thread { id } } }";
  await client.mutate(mutation, { threadId });
}
