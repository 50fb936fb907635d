// Whether anything has happened to many issues and their pull requests, in one query for each hundred.

import * as v from "valibot";
import { batchesOf, inBatches } from "../base/batches.ts";
import { checked, type Repo } from "./client.ts";

export const SUBJECTS_AT_ONCE = 100;
const POSTS = "{ totalCount nodes { id lastEditedAt } }";
const FRAGMENTS = {
  issue: `fragment issue on Issue {
    state updatedAt title lastEditedAt labels(first: 100) { nodes { name } } comments(last: 20) ${POSTS}
  }`,
  pull: `fragment pull on PullRequest {
    state updatedAt isDraft headRefOid baseRefName mergeable reviewDecision 
    statusCheckRollup { contexts(first: 1) { checkRunCountsByState { state count } statusContextCountsByState { state count } } }
    labels(first: 100) { nodes { name } } comments(last: 20) ${POSTS}
    reviews(last: 20) { totalCount nodes { id state lastEditedAt } }
    reviewThreads(last: 100) { totalCount nodes { isResolved } }
  }`,
};
const STATES = { issue: "fragment issue on Issue { state }", pull: "fragment pull on PullRequest { state }" };

const Node = v.nullish(v.looseObject({ state: v.string(), mergeable: v.optional(v.string()) }));
const Reply = v.object({ repository: v.record(v.string(), Node) });

export interface Pulse {
  /** Changes with whatever a person or CI does. */
  digest: string;
  /** Undefined while GitHub works that out, as it does after every change to the Base branch. */
  hasConflict: boolean | undefined;
  /** True if the issue or the pull request is no longer open, or the issue is gone. */
  isOver: boolean;
  isAllClosed: boolean;
  isMerged: boolean;
}

export interface Subject {
  issue: number;
  pull: number | undefined;
}

/** By issue. One that the token may not read is left out. */
export async function readPulses(repo: Repo, subjects: Subject[], extent?: "states only"): Promise<Map<number, Pulse>> {
  const batches = await inBatches(batchesOf(subjects, SUBJECTS_AT_ONCE), 1, (batch) =>
    readBatch(repo, batch, extent ? STATES : FRAGMENTS),
  );
  return new Map(batches.flat());
}

async function readBatch(repo: Repo, subjects: Subject[], fragments: typeof FRAGMENTS): Promise<[number, Pulse][]> {
  const [owner, name] = repo.name.split("/");
  const fields = subjects.flatMap(({ issue, pull }) => [
    `issue${issue}: issue(number: ${issue}) { ...issue }`,
    ...(pull ? [`pull${pull}: pullRequest(number: ${pull}) { ...pull }`] : []),
  ]);
  const query = `query($owner: String!, $name: String!) {
    repository(owner: $owner, name: $name) { ${fields.join("\n")} }
  }
  ${fragments.issue} ${subjects.some(({ pull }) => pull) ? fragments.pull : ""}`;
  const { data, errors } = await repo.client.queryInPart(query, { owner, name });
  const { repository } = checked(Reply, data, "GraphQL");
  const isWithheld = (field: string): boolean =>
    !repository[field] && errors.some(({ type, path }) => path?.[1] === field && type !== "NOT_FOUND");

  const readable = subjects.filter(({ issue, pull }) => !isWithheld(`issue${issue}`) && !isWithheld(`pull${pull}`));
  return readable.map((subject) => {
    const [issue, pull] = [repository[`issue${subject.issue}`], repository[`pull${subject.pull}`]];
    const pulse = {
      digest: String(Bun.hash(JSON.stringify([issue, { ...pull, mergeable: undefined }]))),
      hasConflict: pull?.mergeable === "UNKNOWN" ? undefined : pull?.mergeable === "CONFLICTING",
      isOver: issue?.state !== "OPEN" || (pull?.state ?? "OPEN") !== "OPEN",
      isAllClosed: issue?.state === "CLOSED" && pull?.state !== "OPEN",
      isMerged: pull?.state === "MERGED",
    };
    return [subject.issue, pulse];
  });
}
