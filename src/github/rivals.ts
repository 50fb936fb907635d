import * as v from "valibot";
import { Failure } from "../base/errors.ts";
import type { Repo } from "./client.ts";
import { sameName } from "./issue-ref.ts";
import { unlessRefused } from "./transport.ts";
import { canWrite } from "./writers.ts";

const QUERY = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issue(number: $number) {
      closedByPullRequestsReferences(first: 50) {
        nodes { url state headRefName headRepository { nameWithOwner } author { login } }
      }
    }
  }
}`;

const Linked = v.object({
  url: v.string(),
  state: v.string(),
  headRefName: v.string(),
  headRepository: v.nullish(v.object({ nameWithOwner: v.string() })),
  author: v.nullish(v.object({ login: v.string() })),
});
const Reply = v.object({
  repository: v.object({
    issue: v.object({ closedByPullRequestsReferences: v.object({ nodes: v.array(v.nullable(Linked)) }) }),
  }),
});

/** Fails if a writer has another pull request open for the issue. Anyone's fork can claim to close it, so no other counts. */
export async function checkNoRival(repo: Repo, number: number, ownBranch: string): Promise<void> {
  const [owner, name] = repo.name.split("/");
  const reply = await unlessRefused(repo.client.query(QUERY, { owner, name, number }, Reply));
  for (const pull of reply?.repository.issue.closedByPullRequestsReferences.nodes ?? []) {
    const isPushedHere = sameName(pull?.headRepository?.nameWithOwner ?? "", repo.name);
    if (pull?.state !== "OPEN" || (isPushedHere && pull.headRefName === ownBranch)) continue;
    if (isPushedHere || (pull.author && (await unlessRefused(canWrite(repo, pull.author.login))))) {
      throw new Failure(`${pull.url} is already open for this issue. To make another all the same, run with --force.`);
    }
  }
}
