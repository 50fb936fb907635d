import { readFileSync } from "node:fs";
import { join } from "node:path";
import { buildClientSchema, graphqlSync } from "graphql";

const SCHEMA_FILE = join(import.meta.dir, "../../../node_modules/@octokit/graphql-schema/schema.json");
let schema = null;

/** An error as GitHub reports it: with status 200, and a `type` beside the message. */
function refusal(type, message) {
  return Object.assign(new Error(message), { type });
}

/** Executes a request against GitHub's published schema. One that the schema rejects gives undefined. */
export function graphql(github, { query, variables }) {
  schema ??= buildClientSchema(JSON.parse(readFileSync(SCHEMA_FILE, "utf8")), { assumeValid: true });
  const { data, errors } = graphqlSync({ schema, source: query, variableValues: variables, rootValue: root(github) });
  if (errors?.some((error) => !error.originalError?.type)) return undefined;
  return {
    data,
    errors: errors?.map(({ message, path, originalError }) => ({ type: originalError.type, path, message })),
  };
}

/** The mutation, or what is asked of the repository. */
export function subjectOf(query) {
  return /\{\s*(?:repository\(.*?\)\s*\{\s*)?(\w+)/s.exec(query)?.[1];
}

function root(github) {
  const find = (name, number) => {
    const repo = github.repos.get(name.toLowerCase());
    const pull = repo?.pulls.find((one) => one.number === Number(number));
    if (!pull) throw refusal("NOT_FOUND", `Could not resolve to a PullRequest with the number of ${number}.`);
    return { repo, pull };
  };
  const byId = (id) => find(...id.slice("PR_".length).split("#"));
  const setDraft = (id, draft) => {
    const { repo, pull } = byId(id);
    Object.assign(pull, { draft, queued: pull.queued && !draft });
    return { pullRequest: pullNode(repo, pull) };
  };

  return {
    repository: ({ owner, name }) => ({
      pullRequest({ number }) {
        const { repo, pull } = find(`${owner}/${name}`, number);
        return pullNode(repo, pull);
      },
      issue: ({ number }) => issueNode(github.repos.get(`${owner}/${name}`.toLowerCase()), number),
      ref: () => ({
        refUpdateRule: { requiresSignatures: github.repos.get(`${owner}/${name}`).classicSignatures === true },
      }),
    }),
    markPullRequestReadyForReview: ({ input }) => setDraft(input.pullRequestId, false),
    convertPullRequestToDraft: ({ input }) => setDraft(input.pullRequestId, true),
    enqueuePullRequest({ input }) {
      const { repo, pull } = byId(input.pullRequestId);
      if (input.expectedHeadOid !== repo.headOf(pull)) throw refusal("UNPROCESSABLE", "The head has moved");
      if (pull.queued) throw refusal("UNPROCESSABLE", "Pull request is already in the queue");
      pull.queued = true;
      return { mergeQueueEntry: queueEntry(pull) };
    },
    dequeuePullRequest({ input }) {
      const { pull } = byId(input.id);
      if (!pull.queued) throw refusal("UNPROCESSABLE", "Pull request is not in the merge queue");
      Object.assign(pull, { queued: false, dequeuedFor: "manual" });
      return { clientMutationId: null };
    },
  };
}

function issueNode(repo, number) {
  const closes = new RegExp(`\\b(close[sd]?|fix(e[sd])?|resolve[sd]?):? #${number}\\b`, "i");
  const linked = repo.pulls.filter((pull) => (pull.state === "open" || pull.merged) && closes.test(pull.body));
  const nodes = linked.map((pull) => ({
    url: `https://github.com/${repo.name}/pull/${pull.number}`,
    state: pull.merged ? "MERGED" : "OPEN",
    headRefName: pull.branch,
    headRepository: { nameWithOwner: pull.fork ?? repo.name },
    author: { __typename: "User", login: pull.by },
  }));
  return { closedByPullRequestsReferences: { nodes } };
}

function queueEntry(pull) {
  return pull.queued ? { state: "AWAITING_CHECKS" } : null;
}

function pullNode(repo, pull) {
  const removals = pull.dequeuedFor ? [{ __typename: "RemovedFromMergeQueueEvent", reason: pull.dequeuedFor }] : [];
  return {
    isDraft: pull.draft,
    reviewDecision: () => pull.reviewDecision ?? repo.reviewDecision(pull),
    isMergeQueueEnabled: repo.rules.some((rule) => rule.type === "merge_queue"),
    mergeQueueEntry: queueEntry(pull),
    timelineItems: { nodes: removals },
  };
}
