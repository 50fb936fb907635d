import * as v from "valibot";
import { Failure } from "../base/errors.ts";
import type { Repo } from "./client.ts";
import { parseIssueRef, sameName } from "./issue-ref.ts";
import { readRepository } from "./repository.ts";
import { onRefusal, unlessRefused } from "./transport.ts";

const User = v.nullish(v.object({ login: v.string() }));

const Label = v.union([
  v.string(),
  v.pipe(
    v.object({ name: v.string() }),
    v.transform(({ name }) => name),
  ),
]);
export const Labels = v.nullish(v.array(Label), []);

const Issue = v.object({
  number: v.number(),
  title: v.string(),
  body: v.nullish(v.string(), ""),
  state: v.string(),
  state_reason: v.nullish(v.string()),
  labels: Labels,
  user: User,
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
  const issue = await client.get(`/repos/${name}/issues/${number}`, Issue).catch(onRefusal([403, 404, 410], undefined));
  if (issue) return issue;
  throw new Failure(`${name}#${number} was not found. Check the number, and that the token has access to Issues.`);
}

export function mayReadIssues({ client, name }: Repo): Promise<boolean> {
  return client.reply(`/repos/${name}/issues?per_page=1`).then(() => true, onRefusal([403, 404, 410], false));
}

/** What has become of an issue that is being worked on. Undefined if GitHub won't tell. */
export async function readIssueAgain(repo: Repo, number: number): Promise<Issue | "deleted" | "moved" | undefined> {
  const reading = repo.client.get(`/repos/${repo.name}/issues/${number}`, Issue);
  const issue = await unlessRefused(reading.catch(onRefusal([410], "deleted" as const)));
  if (typeof issue !== "object" || isAt(issue, repo.name, number)) return issue;
  // Renaming the repository changes the issue's address too.
  return isAt(issue, (await readRepository(repo.client, repo.name)).full_name, number) ? issue : "moved";
}

/** GitHub closes an issue for a merge into the default branch only, so only there has a reopening come after that. */
export function wasReopenedAfter(issue: Issue, mergedInto: string, defaultBranch: string): boolean {
  return issue.state === "open" && issue.state_reason === "reopened" && mergedInto === defaultBranch;
}

/** GitHub answers for a transferred issue from its new place. */
export function isAt(issue: Issue, repository: string, number: number): boolean {
  return issue.number === number && sameName(parseIssueRef(issue.html_url)?.repository ?? repository, repository);
}

/** Changes when the issue's words do. Ticking a box, or saving it with other line ends, changes none. */
export function digestOf({ title, body }: Pick<Issue, "title" | "body">): string {
  const words = `${title} ${body}`.replace(/([-*+.)] )\[[xX]\]/g, "$1[ ]").replace(/\s+/g, " ");
  return Bun.SHA256.hash(words.trim(), "hex");
}

export function digestOfComments({ comments }: TrustedComments): string {
  return Bun.SHA256.hash(JSON.stringify(comments), "hex");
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
      if (await unlessRefused(canWrite(repo, login))) writers.add(login);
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

export async function canWrite({ client, name }: Repo, login: string): Promise<boolean> {
  const path = `/repos/${name}/collaborators/${encodeURIComponent(login)}/permission`;
  const rights = await client.get(path, v.object({ permission: v.string() })).catch(onRefusal([404], undefined));
  return ["admin", "maintain", "write"].includes(rights?.permission ?? "none");
}
