import * as v from "valibot";
import type { Repo } from "./client.ts";
import { POST_FIELDS } from "./comments.ts";
import { type Voiced, withVoices } from "./voices.ts";
import { canWrite } from "./writers.ts";

const Review = v.object({
  ...POST_FIELDS,
  state: v.string(),
  commit_id: v.nullish(v.string()),
  submitted_at: v.nullish(v.string(), ""),
});

export type Review = Voiced<v.InferOutput<typeof Review>>;

/** What one reviewer last made of a pull request. */
export interface Opinion {
  id: number;
  by: string;
  is: "approval" | "changes requested";
  commit: string | null;
}

/** In the order of their submission. A review gets its id when it is begun, which may be long before that. */
export async function readReviews(repo: Repo, pull: number, bots: string[]): Promise<Review[]> {
  return withVoices(repo, await listReviews(repo, pull), bots);
}

/** Writers' opinions, and bots' objections. A comment leaves an earlier opinion standing; a dismissal doesn't. */
export async function readOpinions(repo: Repo, pull: number): Promise<Opinion[]> {
  const reviews = await listReviews(repo, pull);
  const inOrder = reviews.filter(({ state }) => ["APPROVED", "CHANGES_REQUESTED", "DISMISSED"].includes(state));
  const latest = new Map(inOrder.map((review) => [review.user?.login, review]));

  const opinions: Opinion[] = [];
  for (const { id, user, state, commit_id = null } of latest.values()) {
    if (!user || state === "DISMISSED") continue;
    const is = state === "APPROVED" ? "approval" : "changes requested";
    const counts = user.type === "Bot" ? is === "changes requested" : await canWrite(repo, user.login);
    if (counts) opinions.push({ id, by: user.login, is, commit: commit_id });
  }
  return opinions;
}

async function listReviews({ client, name }: Repo, pull: number): Promise<v.InferOutput<typeof Review>[]> {
  const reviews = await client.list(`/repos/${name}/pulls/${pull}/reviews`, Review);
  return reviews.sort((a, b) => a.submitted_at.localeCompare(b.submitted_at) || a.id - b.id);
}
