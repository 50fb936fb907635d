// Moments that many tests have in common.

import { until } from "./until.ts";
import { ISSUE } from "./world.ts";

export const MERGE = /^PUT .*\/merge$/;
/** A query of the pull request, or a mutation of it. */
export const PULL_GRAPHQL = /graphql \w*pullRequest/i;

/** Has something happen on GitHub at the moment of a call. */
export function justBefore(world, call, happen) {
  world.github.once(
    call,
    (_line, proceed) => {
      happen(world.repo.pulls[0], world.repo);
      return proceed();
    },
    world.isPastPreflight,
  );
}

export function atFirstPoll(world, happen) {
  justBefore(world, /GET .*pulls\/1000/, happen);
}

export function requires(context, integration_id?) {
  return { type: "required_status_checks", parameters: { required_status_checks: [{ context, integration_id }] } };
}

/** Waits until the Run has polled a few more times, so it has seen all there is to see. */
export async function polls(world, times = 3) {
  const before = world.github.count(/actions\/runs\?/);
  await until(() => world.github.count(/actions\/runs\?/) >= before + times);
}

/** The steps of an agent that runs a command and commits what that changed. */
export function commits(command, message = "Work") {
  return [{ sh: `${command} && git add -A && git commit -qm '${message}'` }];
}

/** Runs the command that the last ending gave. */
export function carryOn(world) {
  return world.run(...world.record().next_step.split(" ").slice(1));
}

/** thirdshift's comments of one kind, on an issue or a pull request or in a thread. */
export function marked({ comments }, kind) {
  return comments.filter(({ body }) => new RegExp(`\\n<!-- thirdshift: ${kind}\\b.* -->$`).test(body));
}

export function statusComment(world, issue = 7) {
  return marked(world.repo.issues.get(issue), "status")[0];
}

/** A world whose issue has a pull request that is ready for review. */
export async function delivered(world) {
  await world.run(ISSUE);
  return world.repo.pulls[0];
}

export function asks(question) {
  return [{ say: question }, { handover: { result: "question" } }];
}

/** Settings for a host that takes the labelled issues of acme/widgets. */
export function picking({ pickup = {}, ...more } = {}) {
  return { pickup: { repositories: ["acme/widgets"], ...pickup }, host: { max_sessions: 4 }, ...more };
}

/** The calls to the API that cost quota while `act` ran. */
export async function quotaOf(world, act) {
  const before = world.github.calls.length;
  await act();
  const calls = world.github.calls
    .slice(before)
    .filter(({ line, status }) => !line.includes(".git/") && status !== 304);
  return calls.map(({ line }) => line);
}
