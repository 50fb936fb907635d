import { readFileSync } from "node:fs";
import { join } from "node:path";
import { buildClientSchema, executeSync, parse, validate } from "graphql";
import { actorNode, everyPost, numbered } from "./talk.ts";

const SCHEMA_FILE = join(import.meta.dir, "../../../node_modules/@octokit/graphql-schema/schema.json");
let schema = null;
const documents = new Map();

/** An error as GitHub reports it: with status 200, and a `type` beside the message. */
function refusal(type, message) {
  return Object.assign(new Error(message), { type });
}

/** Executes a request against GitHub's published schema. One that the schema rejects gives undefined. */
export function graphql(github, { query, variables }, author) {
  schema ??= buildClientSchema(JSON.parse(readFileSync(SCHEMA_FILE, "utf8")), { assumeValid: true });
  if (!documents.has(query)) documents.set(query, validate(schema, parse(query)).length === 0 && parse(query));
  const document = documents.get(query);
  if (!document) return undefined;
  const { data, errors } = executeSync({
    schema,
    document,
    variableValues: variables,
    rootValue: root(github, author),
  });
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

function root(github, author) {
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
    viewer: { login: author },
    nodes({ ids }) {
      if (ids.length > 100) throw refusal("ARGUMENT_LIMIT", "You may not provide more than 100 node ids");
      const posts = new Map([...github.repos.values()].flatMap(everyPost).map((post) => [`POST_${post.id}`, post]));
      return ids.map(
        (id) => posts.has(id) && { __typename: "IssueComment", isMinimized: posts.get(id).hidden === true },
      );
    },
    resolveReviewThread({ input }) {
      const threads = [...github.repos.values()].flatMap(({ pulls }) => pulls.flatMap((pull) => pull.threads));
      const thread = threads.find((one) => threadNode(one).id === input.threadId);
      return { thread: threadNode(Object.assign(thread, { resolved: true })) };
    },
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
  const issue = repo.issues.get(number);
  if (!issue) throw refusal("NOT_FOUND", `Could not resolve to an Issue with the number of ${number}.`);
  const linked = repo.pulls.filter((pull) => closes.test(pull.body));
  const nodes = linked.map((pull) => ({
    url: `https://github.com/${repo.name}/pull/${pull.number}`,
    number: pull.number,
    state: stateOf(pull),
    baseRefName: pull.base,
    mergeCommit: pull.mergeCommit && { oid: pull.mergeCommit },
    headRefName: pull.branch,
    headRepository: { nameWithOwner: pull.fork ?? repo.name },
    author: { __typename: "User", login: pull.by },
  }));
  const [renames, edits] = [true, false].map((isRename) => issue.edits.filter((edit) => edit.isRename === isRename));
  // Once it has been edited, its first text is listed too.
  const texts = edits.length > 0 ? [{ by: issue.user.login, at: issue.created_at }, ...edits] : [];
  const events = renames.map(({ by, at }) => ({
    __typename: "RenamedTitleEvent",
    actor: actorNode(by),
    createdAt: at,
  }));
  return {
    ...placeNode(issue),
    closedByPullRequestsReferences: ({ includeClosedPrs }) => ({
      nodes: nodes.filter(({ state }) => includeClosedPrs || state !== "CLOSED"),
    }),
    createdAt: issue.created_at,
    lastEditedAt: edits.at(-1)?.at,
    editor: actorNode(edits.at(-1)?.by),
    userContentEdits: (page) =>
      connection(
        texts.toReversed().map(({ by, at }) => ({ editor: actorNode(by), editedAt: at })),
        page,
      ),
    timelineItems: (page) => connection(events, page),
  };
}

function stateOf({ state, merged }) {
  return merged ? "MERGED" : state.toUpperCase();
}

/** What an issue and a pull request have in common. */
function placeNode(place) {
  return {
    state: stateOf(place),
    title: place.title,
    updatedAt: place.updated_at ?? place.created_at ?? "2027-01-02T00:00:00Z",
    labels: (page) =>
      connection(
        place.labels.map((name) => ({ name })),
        page,
      ),
    comments: (page) => connection(numbered(place.comments).map(postNode), page),
  };
}

function postNode({ id, state, history }) {
  return { id: `POST_${id}`, state, lastEditedAt: history && new Date(history.length * 1000).toISOString() };
}

function rollupOf({ checkRuns, statuses }) {
  const counted = (states) =>
    [...Map.groupBy(states, (one) => one.toUpperCase())].map(([state, all]) => ({ state, count: all.length }));
  const checkRunCountsByState = counted(checkRuns.map(({ status, conclusion }) => conclusion ?? status));
  return {
    contexts: { checkRunCountsByState, statusContextCountsByState: counted(statuses.map(({ state }) => state)) },
  };
}

function connection(all, { first, last, after }) {
  if (!(first ?? last) || (first ?? last) > 100)
    throw refusal("MISSING_PAGINATION_BOUNDARIES", "Give first or last, up to 100");
  const from = last ? Math.max(0, all.length - last) : Number(after ?? 0);
  const to = from + (first ?? last);
  return {
    totalCount: all.length,
    nodes: all.slice(from, to),
    pageInfo: { hasNextPage: to < all.length, endCursor: String(to) },
  };
}

function threadNode({ comments, resolved }) {
  const nodes = comments.map(({ id }) => ({ fullDatabaseId: String(id) }));
  return { id: `THREAD_${comments[0].id}`, isResolved: resolved, comments: (page) => connection(nodes, page) };
}

function queueEntry(pull) {
  return pull.queued ? { state: "AWAITING_CHECKS" } : null;
}

function pullNode(repo, pull) {
  const removals = pull.dequeuedFor ? [{ __typename: "RemovedFromMergeQueueEvent", reason: pull.dequeuedFor }] : [];
  return {
    ...placeNode(pull),
    isDraft: pull.draft,
    headRefOid: () => repo.headOf(pull),
    baseRefName: pull.base,
    mergeable: () =>
      pull.state !== "open" || pull.computing ? "UNKNOWN" : repo.mergeTree(pull) ? "MERGEABLE" : "CONFLICTING",
    statusCheckRollup: () => rollupOf(repo.commit(repo.headOf(pull))),
    reviews: (page) => connection(pull.reviews.map(postNode), page),
    reviewDecision: () => pull.reviewDecision ?? repo.reviewDecision(pull),
    isMergeQueueEnabled: repo.rules.some((rule) => rule.type === "merge_queue"),
    mergeQueueEntry: queueEntry(pull),
    timelineItems: { nodes: removals },
    reviewThreads: (page) => connection(pull.threads.map(threadNode), page),
  };
}
