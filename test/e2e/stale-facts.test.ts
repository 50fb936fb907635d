// Nothing is merged on facts that are old or missing.
import { expect, test } from "bun:test";
import { refuse } from "../fakes/github/refuse.ts";
import { COMMIT } from "../fakes/harness/agent.ts";
import { each, long } from "../support/each.ts";
import { atFirstPoll, carryOn, justBefore, MERGE, PULL_GRAPHQL } from "../support/scenes.ts";
import { until } from "../support/until.ts";
import { ISSUE, World } from "../support/world.ts";

const requestChanges = (pull, repo) => repo.review(pull, "maintainer", "CHANGES_REQUESTED");
const retarget = (pull, repo) => {
  repo.push("stable", { s: "x" });
  pull.base = "stable";
};

const WAITS = [
  ["the merge itself", MERGE],
  ["GraphQL", PULL_GRAPHQL],
];
const MEANWHILE = [
  ["changes requested", requestChanges],
  ["retarget", retarget],
];

each(WAITS.flatMap((wait) => MEANWHILE.map((change) => [wait[0], change[0], wait[1], change[1]])))(
  "after a rate limit on %s it looks again, and sees: %s",
  async (_name, hold, call, happen) => {
    await using world = new World();
    world.github.once(call, () => {
      happen(world.repo.pulls[0], world.repo);
      return refuse(403, "secondary rate limit", { "retry-after": "1" });
    });
    await world.run("merge", ISSUE);
    expect([world.ending().holds, world.repo.merges]).toEqual([[hold], []]);
  },
);

test("a last look that one slow reply has made old is taken again", async () => {
  await using world = new World();
  world.github.once(PULL_GRAPHQL, (_line, proceed) => {
    world.github.once(/check-runs/, async (_line, answer) => {
      await Bun.sleep(2100);
      requestChanges(world.repo.pulls[0], world.repo);
      return answer();
    });
    return proceed();
  });
  await world.run("merge", ISSUE);
  expect(world.ending().holds).toEqual(["changes requested"]);
});

each([
  [
    "GraphQL",
    PULL_GRAPHQL,
    () => Response.json({ data: null, errors: [{ type: "FORBIDDEN", message: "Not accessible" }] }),
  ],
  [
    "a field of the merge queue",
    PULL_GRAPHQL,
    () => Response.json({ errors: [{ type: "INSUFFICIENT_SCOPES", message: "'isMergeQueueEnabled' requires repo" }] }),
  ],
  ["GraphQL's answer", PULL_GRAPHQL, () => Response.json({ data: { repository: null } })],
  ["the reviews", /reviews/, () => refuse(403, "Resource not accessible")],
  ["a reviewer's rights", /permission$/, () => refuse(403, "Must have push access")],
  ["the issue", /GET .*issues\/7$/, () => refuse(404, "Not Found")],
])("while %s can't be read, nothing is merged", async (_name, call, reply) => {
  await using world = new World();
  atFirstPoll(world, (pull, repo) => {
    repo.review(pull, "maintainer", "APPROVED");
    world.github.intercept(call, reply);
  });
  await world.run("merge", ISSUE);
  expect([world.ending().holds, world.github.count(MERGE)]).toEqual([["unknown"], 0]);
});

each(["RATE_LIMIT", "RATE_LIMITED"])("GraphQL's %s is waited out", async (type) => {
  await using world = new World();
  atFirstPoll(world, (pull) => (pull.reviewDecision = "REVIEW_REQUIRED"));
  const errors = [{ type, message: "API rate limit exceeded" }];
  world.github.once(PULL_GRAPHQL, () => Response.json({ errors }, { headers: { "retry-after": "1" } }));
  expect((await world.run("merge", ISSUE)).stderr).toContain("rate limit is reached");
  expect(world.ending().holds).toEqual(["missing review"]);
});

each([
  [["maintainer CHANGES_REQUESTED"], "review required"],
  [["maintainer CHANGES_REQUESTED", "maintainer COMMENTED"], "review required"],
  [["maintainer CHANGES_REQUESTED", "lead APPROVED"], "review required"],
  [["maintainer APPROVED", "maintainer CHANGES_REQUESTED"], "review required"],
  [["linter[bot] CHANGES_REQUESTED"], "review required"],
  [["maintainer CHANGES_REQUESTED", "maintainer APPROVED"], "merged"],
  [["maintainer DISMISSED"], "merged"],
  [["stranger CHANGES_REQUESTED"], "merged"],
])("where no rule asks for a review, %j ends as %s", async (reviews, outcome) => {
  await using world = new World();
  world.repo.permissions.lead = "admin";
  atFirstPoll(world, (pull, repo) => {
    for (const review of reviews) repo.review(pull, ...review.split(" "));
    pull.reviews.reverse();
  });
  await world.run("merge", ISSUE);
  expect(world.ending().outcome).toBe(outcome);
});

long("only a writer's approval of the present head lifts a Hold", async () => {
  await using world = new World();
  world.repo.permissions["helper[bot]"] = "write";
  world.agent.set({ work: "touch CODEOWNERS" });
  await world.run("merge", ISSUE);
  expect(world.ending().cause).toEndWith("run it again once a writer has approved its present head");
  const [pull] = world.repo.pulls;
  world.repo.review(pull, "maintainer", "APPROVED");
  world.repo.push("issue-7", { later: "x" });
  for (const by of ["stranger", "helper[bot]"]) world.repo.review(pull, by, "APPROVED");
  await carryOn(world);
  expect(world.ending().holds).toEqual(["others' commits", "protected path"]);
  world.repo.review(pull, "maintainer", "APPROVED");
  expect([(await carryOn(world)).code, world.agent.launches().length]).toEqual([0, 1]);
});

async function queued(world) {
  world.repo.rules.push({ type: "merge_queue" });
  const run = world.start(["merge", ISSUE]);
  await world.waitsFor(/merge queue/);
  return run;
}

each([
  ["stop", (world) => world.run("stop", "7"), "interrupted"],
  ["stop after a crash", (world) => world.crash().then(() => world.run("stop", "7")), "interrupted"],
  ["--no-merge", (world) => world.crash().then(() => world.run(ISSUE, "--no-merge")), "ready for review"],
  ["a label", (world) => world.repo.pulls[0].labels.push("hold"), "review required"],
  ["a request for changes", (world) => requestChanges(world.repo.pulls[0], world.repo), "review required"],
  ["an edit of the issue", (world) => (world.repo.issues.get(7).body = "Never retry."), "review required"],
  ["closing the issue", (world) => (world.repo.issues.get(7).state = "closed"), "interrupted"],
  ["a late failure", (world) => world.repo.commit(world.repo.pulls[0].sha).check("late", "failure"), "failed"],
])("%s takes the pull request out of the merge queue", async (_name, happen, outcome) => {
  await using world = new World({ ci: { max_repairs: 0 } });
  // Making it a draft would take it out too.
  world.github.intercept(PULL_GRAPHQL, async (_line, proceed) => {
    const reply = await proceed();
    world.repo.pulls[0].draft = false;
    return reply;
  });
  await queued(world);
  await happen(world);
  expect([(await world.ended()).outcome, world.repo.pulls[0].dequeuedFor]).toEqual([outcome, "manual"]);
});

test("so does the dismissal of the approval that had lifted a Hold", async () => {
  await using world = new World();
  world.agent.set({ work: "touch CODEOWNERS" });
  atFirstPoll(world, (pull, repo) => repo.review(pull, "maintainer", "APPROVED"));
  await queued(world);
  world.repo.pulls[0].reviews[0].state = "DISMISSED";
  await world.ended();
  expect([world.ending().holds, world.repo.pulls[0].queued]).toEqual([["protected path"], false]);
});

test("a Run that is killed as it joins the merge queue still knows to take it out", async () => {
  await using world = new World();
  world.repo.rules.push({ type: "merge_queue" });
  world.github.intercept(PULL_GRAPHQL, async (_line, proceed) => {
    const reply = await proceed();
    if (world.repo.pulls[0].queued) await run.kill();
    return reply;
  });
  const run = world.start(["merge", ISSUE]);
  await run.done;
  await world.run("stop", "7");
  expect(world.repo.pulls[0].queued).toBe(false);
});

long("a restored Run keeps its place in the merge queue, at one query in twelve polls", async () => {
  await using world = new World();
  await (await queued(world)).kill();
  world.github.calls = [];
  await world.run("restore");
  await until(() => world.github.count(/check-runs/) > 30);
  expect([world.github.count(PULL_GRAPHQL) <= 4, world.repo.pulls[0].dequeuedFor]).toEqual([true, undefined]);
  world.repo.merge(world.repo.pulls[0]);
  expect((await world.ended()).outcome).toBe("merged");
});

test("a Run that was not asked to merge leaves alone what a person put in the queue", async () => {
  await using world = new World();
  world.agent.script([COMMIT]);
  atFirstPoll(world, (pull) => (pull.queued = true));
  await world.run(ISSUE);
  expect(world.repo.pulls[0].queued).toBe(true);
});

long("an approval from before a retarget doesn't lift its Hold", async () => {
  await using world = new World();
  atFirstPoll(world, (pull, repo) => repo.review(pull, "maintainer", "APPROVED"));
  justBefore(world, PULL_GRAPHQL, retarget);
  await world.run("merge", ISSUE);
  expect(world.ending().holds).toEqual(["retarget"]);
  world.repo.review(world.repo.pulls[0], "maintainer", "APPROVED");
  expect((await carryOn(world)).code).toBe(0);
});

long("a pull request that the merge queue drops for a conflict is repaired, and queued again", async () => {
  await using world = new World();
  world.agent.script([COMMIT]);
  await queued(world);
  world.repo.push("main", { "work.txt": "theirs\n" });
  Object.assign(world.repo.pulls[0], { queued: false, dequeuedFor: "merge_conflict" });
  await until(() => world.stages().includes("Repair") && world.repo.pulls[0].queued);
  expect(world.record().outcome).toBeNull();
});

long("a stop outlasts a rate limit to leave the merge queue", async () => {
  await using world = new World();
  await queued(world);
  const recover = world.github.intercept(PULL_GRAPHQL, () =>
    refuse(403, "secondary rate limit", { "retry-after": "5" }),
  );
  const stopping = world.run("stop", "7");
  await until(() => world.record().driver.step.at === "end");
  await world.waitsFor(/rate limit/);
  recover();
  expect([(await stopping).code, world.repo.pulls[0].dequeuedFor]).toEqual([0, "manual"]);
});

test("a Command that died in the merge queue isn't closed until it has left that", async () => {
  await using world = new World();
  await (await queued(world)).kill();
  world.github.stop();
  expect(await world.run("stop", "7")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("still in the merge queue"),
  });
  world.github.start();
  await world.run("restore");
  expect([(await world.ended()).outcome, world.repo.pulls[0].queued]).toEqual(["interrupted", false]);
});
