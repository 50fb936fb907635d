import * as v from "valibot";
import { Failure } from "../base/errors.ts";
import type { Repo } from "./client.ts";
import { onRefusal } from "./transport.ts";

const User = v.nullish(v.object({ login: v.string() }));

const Issue = v.object({
  number: v.number(),
  title: v.string(),
  body: v.nullish(v.string(), ""),
  state: v.string(),
  html_url: v.string(),
  pull_request: v.optional(v.unknown()),
});
export type Issue = v.InferOutput<typeof Issue>;

const Comment = v.object({ user: User, body: v.nullish(v.string(), "") });

export interface TrustedComments {
  comments: { author: string; body: string }[];
  leftOut: number;
}

/** Past this many authors, listing the writers once is cheaper than asking about each. */
const MOST_LOOKUPS = 50;
const LOOKUPS_AT_ONCE = 10;

export async function readIssue({ client, name }: Repo, number: number): Promise<Issue> {
  const issue = await client.get(`/repos/${name}/issues/${number}`, Issue).catch(onRefusal([404, 410], undefined));
  if (issue) return issue;
  throw new Failure(`${name}#${number} was not found. Check the number, and that the token may read issues.`);
}

export async function closeIssue({ client, name }: Repo, number: number): Promise<void> {
  await client.write("PATCH", `/repos/${name}/issues/${number}`, { state: "closed", state_reason: "completed" });
}

/** The comments of accounts that can write to the repository. `author_association` doesn't say who can. */
export async function readTrustedComments(repo: Repo, number: number): Promise<TrustedComments> {
  const all = await repo.client.list(`/repos/${repo.name}/issues/${number}/comments`, Comment);
  const writers = await writersAmong(repo, [...new Set(all.flatMap(({ user }) => user?.login ?? []))]);
  const comments = all.flatMap(({ user, body }) =>
    user && writers.has(user.login) ? { author: user.login, body } : [],
  );
  return { comments, leftOut: all.length - comments.length };
}

async function writersAmong(repo: Repo, logins: string[]): Promise<Set<string>> {
  const writers = new Set<string>();
  const candidates = logins.length > MOST_LOOKUPS ? await collaboratorsAmong(repo, logins) : logins;
  for (let at = 0; at < candidates.length; at += LOOKUPS_AT_ONCE) {
    const lookups = candidates.slice(at, at + LOOKUPS_AT_ONCE).map(async (login) => {
      if (await canWrite(repo, login)) writers.add(login);
    });
    await Promise.all(lookups);
  }
  return writers;
}

async function collaboratorsAmong({ client, name }: Repo, logins: string[]): Promise<string[]> {
  const path = `/repos/${name}/collaborators?permission=push`;
  const users = await client.list(path, User).catch(onRefusal([403, 404], undefined));
  return users ? [...new Set(logins).intersection(new Set(users.map((user) => user?.login ?? "")))] : logins;
}

async function canWrite({ client, name }: Repo, login: string): Promise<boolean> {
  const path = `/repos/${name}/collaborators/${encodeURIComponent(login)}/permission`;
  const rights = await client.get(path, v.object({ permission: v.string() })).catch(onRefusal([403, 404], undefined));
  return ["admin", "maintain", "write"].includes(rights?.permission ?? "none");
}
