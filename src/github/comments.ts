// The comments on an issue, or in a pull request's conversation. GitHub treats the two alike.

import * as v from "valibot";
import { checked, type Repo } from "./client.ts";
import { Author, type Voiced, withVoices } from "./voices.ts";

export const POST_FIELDS = {
  id: v.number(),
  node_id: v.nullish(v.string(), ""),
  user: Author,
  body: v.nullish(v.string(), ""),
};

const Comment = v.object(POST_FIELDS);
export type Comment = Voiced<v.InferOutput<typeof Comment>>;

/** Oldest first. */
export async function readComments(repo: Repo, number: number, bots: string[] = []): Promise<Comment[]> {
  return withVoices(repo, await repo.client.list(`/repos/${repo.name}/issues/${number}/comments`, Comment), bots);
}

/** Returns its id. */
export async function postComment({ client, name }: Repo, number: number, body: string): Promise<number> {
  return checked(Comment, await client.write("POST", `/repos/${name}/issues/${number}/comments`, { body }), "a comment")
    .id;
}

export async function editComment({ client, name }: Repo, id: number, body: string): Promise<void> {
  await client.write("PATCH", `/repos/${name}/issues/comments/${id}`, { body });
}
