/** Answers the few operations that thirdshift uses, or gives undefined for any other. */
export function graphql(github, { query, variables }) {
  const [name, number] = variables.pullRequestId?.slice(3).split("#") ?? [
    `${variables.owner}/${variables.name}`,
    variables.number,
  ];
  const repo = github.repos.get(name.toLowerCase());
  const pull = repo.pulls.find((one) => one.number === Number(number));
  const entry = () => (pull.queued ? { state: "AWAITING_CHECKS" } : null);
  const about = (pullRequest) => ({ data: { repository: { pullRequest } } });

  for (const [field, draft] of Object.entries({
    markPullRequestReadyForReview: false,
    convertPullRequestToDraft: true,
  })) {
    if (!query.includes(field)) continue;
    pull.draft = draft;
    return { data: { [field]: { pullRequest: { isDraft: draft } } } };
  }
  if (query.includes("enqueuePullRequest")) {
    if (variables.expectedHeadOid !== repo.headOf(pull)) {
      return { errors: [{ type: "UNPROCESSABLE", message: "The head has moved" }] };
    }
    pull.queued = true;
    return { data: { enqueuePullRequest: { mergeQueueEntry: entry() } } };
  }
  if (query.includes("timelineItems")) {
    return about({ timelineItems: { nodes: [{ reason: pull.dequeuedFor ?? null }] } });
  }
  if (query.includes("reviewDecision")) {
    const isMergeQueueEnabled = repo.rules.some((rule) => rule.type === "merge_queue");
    return about({ reviewDecision: pull.reviewDecision ?? null, isMergeQueueEnabled, mergeQueueEntry: entry() });
  }
}
