import * as v from "valibot";
import type { Repo } from "./client.ts";
import { canWrite } from "./issues.ts";

const Review = v.object({
  id: v.number(),
  user: v.nullish(v.object({ login: v.string(), type: v.nullish(v.string()) })),
  state: v.string(),
  commit_id: v.nullish(v.string()),
  submitted_at: v.nullish(v.string(), ""),
});

/** What one reviewer last made of a pull request. */
export interface Opinion {
  id: number;
  by: string;
  is: "approval" | "changes requested";
  commit: string | null;
}

/** Writers' opinions, and bots' objections. A comment leaves an earlier opinion standing; a dismissal doesn't. */
export async function readOpinions(repo: Repo, pull: number): Promise<Opinion[]> {
  const reviews = await repo.client.list(`/repos/${repo.name}/pulls/${pull}/reviews`, Review);
  // A review gets its id when it is begun, which may be long before it is submitted.
  const inOrder = reviews
    .filter(({ state }) => ["APPROVED", "CHANGES_REQUESTED", "DISMISSED"].includes(state))
    .sort((a, b) => a.submitted_at.localeCompare(b.submitted_at) || a.id - b.id);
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
