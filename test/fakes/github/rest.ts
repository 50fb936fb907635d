import { workflowFiles, workflowId } from "./actions.ts";
import { refuse } from "./refuse.ts";
import type { FakeRepository } from "./repository.ts";
import { addComment, addReply, everyPost, inlineJson, numbered, postJson } from "./talk.ts";

const NOT_FOUND = () => refuse(404, "Not Found");

/** A list that the server pages. `wrap` puts a page in the object that GitHub sends it in. */
export class Paged {
  constructor(
    public items: unknown[],
    public wrap = (page): unknown => page,
  ) {}
}

const wrapped = (key, items, rest = {}) =>
  new Paged(items, (page) => ({ total_count: items.length, ...rest, [key]: page }));

function repositoryJson(repo: FakeRepository, origin, token) {
  const clone_url = `${origin}/${repo.name}.git`;
  return {
    id: repo.id,
    full_name: repo.name,
    default_branch: "main",
    clone_url,
    // It tells of the account's role, whatever the token may do, and an installation has none.
    permissions: { admin: false, push: token.kind !== "installation", pull: true },
    ...repo.settings,
    ...repo.overrides,
  };
}

const labelsJson = (names) => names.map((name) => ({ name }));

/** Only the page's HTML has links to attachments that work in a private repository. */
function htmlOf({ rendered, url }, body) {
  const ids = body?.match(/(?<=user-attachments\/assets\/)[\w-]+/g) ?? [];
  const images = ids
    .toReversed()
    .map((id) => `<img alt="" src="${url.origin}/storage/user/1/files/${id}.png?a=1&amp;jwt=signed">`);
  return rendered ? { body_html: `<p>${images.join("")}</p>` } : {};
}

function issueJson(repo, { comments, edits, locked, events, blockedBy, subIssues, labels, ...issue }) {
  const parent = [...repo.issues.values()].find((one) => one.subIssues.includes(issue.number));
  return {
    updated_at: issue.created_at,
    html_url: `https://github.com/${repo.name}/issues/${issue.number}`,
    labels: labelsJson(labels),
    parent_issue_url: parent && `https://api.github.com/repos/${repo.name}/issues/${parent.number}`,
    sub_issues_summary: { total: subIssues.length },
    ...issue,
  };
}

/** Closed ones too. */
function issuesJson(repo, numbers) {
  return new Paged(numbers.map((number) => issueJson(repo, repo.issues.get(number))));
}

/** Pull requests are in this list too. */
function listIssues({ repo, url }) {
  const [label, state] = [url.searchParams.get("labels")?.toLowerCase(), url.searchParams.get("state") ?? "open"];
  const isListed = (one) => one.state === state && (!label || one.labels.some((name) => name.toLowerCase() === label));
  const issues = (repo.staleList ?? [...repo.issues.values()]).filter(isListed).map((issue) => issueJson(repo, issue));
  const pulls = repo.pulls.filter(isListed).map((pull) => {
    const { merged_at, merge_commit_sha, head, base, ...shared } = pullListItem(repo, pull);
    return { ...shared, pull_request: { merged_at } };
  });
  return new Paged([...issues, ...pulls].reverse());
}

function pullListItem(repo, pull) {
  const sha = repo.headOf(pull);
  return {
    number: pull.number,
    node_id: `PR_${repo.name}#${pull.number}`,
    html_url: `https://github.com/${repo.name}/pull/${pull.number}`,
    state: pull.state,
    title: pull.title,
    user: { login: pull.by ?? "maintainer", type: pull.by?.endsWith("[bot]") ? "Bot" : "User" },
    body: pull.body || null,
    draft: pull.draft,
    labels: labelsJson(pull.labels),
    merged_at: pull.merged ? "2027-01-02T03:00:00Z" : null,
    merge_commit_sha: pull.mergeCommit ?? pull.testMerge ?? null,
    head: { ref: pull.branch, sha: pull.staleHead ?? sha, repo: { full_name: pull.fork ?? repo.name } },
    base: { ref: pull.base },
  };
}

function pullJson(repo, pull) {
  const item = pullListItem(repo, pull);
  const state = pull.state !== "open" || pull.computing ? "unknown" : repo.mergeableState(pull);
  return {
    ...item,
    merged: pull.merged,
    mergeable: state === "unknown" ? null : state !== "dirty",
    mergeable_state: state,
  };
}

function openPull(repo, by, { head, base, title, body, draft = false }) {
  const invalid = (message) =>
    Response.json({ message: "Validation Failed", errors: [{ code: "custom", message }] }, { status: 422 });
  if (repo.pulls.some((pull) => pull.branch === head && pull.state === "open" && !pull.fork)) {
    return invalid(`A pull request already exists for ${head}.`);
  }
  if (!repo.tip(head) || repo.contains(base, head)) return invalid(`No commits between ${base} and ${head}`);
  if (draft && repo.lacksDrafts) return refuse(422, "Draft pull requests are not supported in this repository.");
  if (body.length > 65_536) return invalid("body is too long");
  return Response.json(pullJson(repo, repo.addPull(head, { base, title, body, draft, by })), { status: 201 });
}

/** The token may bypass reviews and blocking rules, as an admin's does: only thirdshift's own care stops it. */
function mergePull(repo, pull, { sha, merge_method, commit_title, commit_message }) {
  const setting = { merge: "allow_merge_commit", squash: "allow_squash_merge", rebase: "allow_rebase_merge" }[
    merge_method
  ];
  if (sha !== repo.headOf(pull)) return refuse(409, "Head branch was modified. Review and try the merge again.");
  if (pull.state !== "open" || pull.draft || repo.mergeableState(pull) === "dirty") {
    return refuse(405, "Pull Request is not mergeable");
  }
  if (repo.mergeableState(pull) === "behind") return refuse(405, 'Required status check "test" is expected.');
  if (repo.rules.some((rule) => rule.type === "merge_queue")) {
    return refuse(405, "Changes must be made through the merge queue");
  }
  if (!repo.settings[setting]) return refuse(405, `${merge_method} merges are not allowed on this repository.`);
  return {
    merged: true,
    sha: repo.merge(pull, merge_method, commit_title && `${commit_title}\n\n${commit_message}`),
    message: "Pull Request successfully merged",
  };
}

function findRun(repo, id) {
  const commit = repo.commits().find((one) => one.workflowRuns.some((run) => run.id === id));
  return { commit, run: commit.workflowRuns.find((one) => one.id === id) };
}

function rerun(repo, id) {
  const { commit, run } = findRun(repo, id);
  if (run.status !== "completed") return refuse(403, "This workflow is already running");
  run.run_attempt++;
  repo.onRerun(commit, run);
  return Response.json({}, { status: 201 });
}

const withIssue = (handle) => (call) => {
  const issue = call.repo.issues.get(Number(call.params[0]));
  return issue ? handle(call, issue) : NOT_FOUND();
};
/** To the routes for comments, a pull request is an issue. */
const withPlace = (handle) => (call) =>
  (call.repo.issues.has(Number(call.params[0])) ? withIssue : withPull)(handle)(call);
const withPull = (handle) => (call) => {
  const pull = call.repo.pulls.find(({ number }) => number === Number(call.params[0]));
  return pull ? handle(call, pull) : NOT_FOUND();
};

/** By method and path below /repos/{owner}/{repo}, spelled as in GitHub's OpenAPI description. */
export const ROUTES = {
  "GET ": ({ repo, url, token }) => repositoryJson(repo, url.origin, token),
  "GET /issues": listIssues,
  "GET /issues/{issue_number}/events": withIssue((_, { events }) => new Paged(events)),
  "GET /issues/{issue_number}/dependencies/blocked_by": withIssue(({ repo }, { blockedBy }) =>
    issuesJson(repo, blockedBy),
  ),
  "GET /issues/{issue_number}/sub_issues": withIssue(({ repo }, { subIssues }) => issuesJson(repo, subIssues)),
  "GET /issues/{issue_number}": withIssue((call, issue) => ({
    ...issueJson(call.repo, issue),
    ...htmlOf(call, issue.body),
  })),
  "PATCH /issues/{issue_number}": withIssue(({ repo, body }, issue) => issueJson(repo, Object.assign(issue, body))),
  "GET /issues/{issue_number}/comments": withPlace(
    (call, { comments }) =>
      new Paged(
        numbered(comments).map((one) => ({
          ...postJson(one),
          ...htmlOf(call, one.body),
          author_association: "MEMBER",
        })),
      ),
  ),
  "POST /issues/{issue_number}/comments": withPlace(({ author, body }, place) => addComment(place, author, body.body)),
  "PATCH /issues/comments/{comment_id}": ({ repo, params, body }) => {
    const comment = everyPost(repo).find(({ id }) => id === Number(params[0]));
    return comment
      ? postJson(Object.assign(comment, body, { history: [...(comment.history ?? []), comment.body] }))
      : NOT_FOUND();
  },
  "GET /pulls/{pull_number}/comments": withPull((_, pull) => new Paged(inlineJson(pull))),
  "POST /pulls/{pull_number}/comments": withPull(({ repo, author, body }, pull) => addReply(repo, pull, author, body)),
  "GET /collaborators": ({ repo }) => new Paged(Object.keys(repo.permissions).map((login) => ({ login }))),
  "GET /collaborators/{username}/permission": ({ repo, params }) => ({
    permission: repo.permissions[params[0]] ?? "read",
  }),

  "GET /pulls": ({ repo, url }) => {
    const branch = url.searchParams.get("head")?.split(":")[1];
    const [base, state] = [url.searchParams.get("base"), url.searchParams.get("state") ?? "open"];
    return new Paged(
      repo.pulls
        .filter((pull) => (!branch || pull.branch === branch) && (!base || pull.base === base))
        .filter((pull) => state === "all" || pull.state === state)
        .map((pull) => pullListItem(repo, pull))
        .reverse(),
    );
  },
  "POST /pulls": ({ repo, author, body }) => openPull(repo, author, body),
  "GET /pulls/{pull_number}": withPull(({ repo }, pull) => pullJson(repo, pull)),
  "PATCH /pulls/{pull_number}": withPull(({ repo, body }, pull) => pullJson(repo, repo.edit(pull, body))),
  "POST /pulls/{pull_number}/requested_reviewers": withPull(({ repo, body: given }, pull) => {
    const body = { reviewers: [], team_reviewers: [], ...given };
    if (body.reviewers.includes(pull.by)) return refuse(422, "Review cannot be requested from pull request author.");
    if (body.reviewers.some((login) => !repo.permissions[login]))
      return refuse(422, "Reviews may only be requested from collaborators.");
    pull.requested = [...(pull.requested ?? []), ...body.reviewers, ...body.team_reviewers];
    return Response.json(pullListItem(repo, pull), { status: 201 });
  }),
  "GET /pulls/{pull_number}/reviews": withPull(
    (_, pull) =>
      new Paged(
        pull.reviews.map((review) => ({
          ...postJson(review),
          state: review.state,
          commit_id: review.commit,
          submitted_at: review.state === "PENDING" ? undefined : review.at,
        })),
      ),
  ),
  "PUT /pulls/{pull_number}/merge": withPull(({ repo, body }, pull) => mergePull(repo, pull, body)),
  "DELETE /git/refs/{ref}": ({ repo, params }) => {
    const branch = params[0].replace("heads/", "");
    if (!repo.tip(branch)) return refuse(422, "Reference does not exist");
    repo.deleteBranch(branch);
    return new Response(null, { status: 204 });
  },

  "GET /rules/branches/{branch}": ({ repo, params }) =>
    new Paged([...repo.rulesOfAllBranches, ...(/issue-\d/.test(params[0]) ? [] : repo.rules)]),
  "GET /rulesets/{ruleset_id}": ({ repo, params }) => ({
    id: Number(params[0]),
    current_user_can_bypass: repo.bypassed.includes(Number(params[0])) ? "always" : "never",
  }),
  "GET /branches/{branch}": ({ repo, params }) =>
    repo.tip(params[0]) ? { name: params[0], protection: repo.protection } : NOT_FOUND(),
  "GET /commits/{ref}/check-runs": ({ repo, params }) => wrapped("check_runs", repo.commit(params[0]).checkRuns),
  // The combined state ignores check runs, and is pending where there are no statuses.
  "GET /commits/{ref}/status": ({ repo, params, url }) => {
    const { statuses } = repo.commit(params[0]);
    const state = statuses.length > 0 && statuses.every((one) => one.state === "success") ? "success" : "pending";
    return wrapped("statuses", statuses, { state, sha: params[0], url: url.origin + url.pathname });
  },
  "GET /actions/runs": ({ repo, url }) =>
    wrapped("workflow_runs", repo.commit(url.searchParams.get("head_sha")).workflowRuns),
  "GET /actions/runs/{run_id}/jobs": ({ repo, params }) => {
    const { commit, run } = findRun(repo, Number(params[0]));
    const jobs = commit.checkRuns.filter(({ check_suite }) => check_suite.id === run.check_suite_id);
    return wrapped(
      "jobs",
      jobs.map(({ id, name, status, conclusion }) => ({ id, run_id: run.id, name, status, conclusion })),
    );
  },
  "GET /actions/workflows": ({ repo }) =>
    wrapped(
      "workflows",
      workflowFiles(repo, "main").map((path) => ({
        id: workflowId(path),
        path,
        state: repo.disabledWorkflows.includes(path) ? "disabled_manually" : "active",
      })),
    ),
  "GET /actions/jobs/{job_id}/logs": ({ repo, params, url }) =>
    Response.redirect(`${url.origin}/blobs/${repo.name}/${params[0]}`, 302),
  "POST /actions/runs/{run_id}/rerun-failed-jobs": ({ repo, params }) => rerun(repo, Number(params[0])),
};
