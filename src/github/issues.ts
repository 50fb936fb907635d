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

export const Issue = v.object({
  number: v.number(),
  title: v.string(),
  body: v.nullish(v.string(), ""),
  state: v.string(),
  state_reason: v.nullish(v.string()),
  labels: Labels,
  user: User,
  html_url: v.string(),
  updated_at: v.nullish(v.string(), ""),
  sub_issues_summary: v.nullish(v.object({ total: v.number() })),
  parent_issue_url: v.nullish(v.string()),
  pull_request: v.optional(v.unknown()),
});
export type Issue = v.InferOutput<typeof Issue>;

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

export async function closeIssue({ client, name }: Repo, number: number): Promise<void> {
  await client.write("PATCH", `/repos/${name}/issues/${number}`, { state: "closed", state_reason: "completed" });
}
