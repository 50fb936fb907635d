import { expect, test } from "bun:test";
import { tryLock } from "../../src/proc/lock.ts";
import { refuse } from "../fakes/github/refuse.ts";
import { COMMIT } from "../fakes/harness/agent.ts";
import { each } from "../support/each.ts";
import { atFirstPoll, commits, justBefore, MERGE, PULL_GRAPHQL } from "../support/scenes.ts";
import { IS_THOROUGH, ISSUE, PULL, World } from "../support/world.ts";

test("Self-merge merges the watched commit, deletes the branch and closes the issue", async () => {
  await using world = new World();
  expect(await world.run("merge", ISSUE)).toMatchObject({ code: 0, stdout: `${PULL}\n`, warnings: [] });
  const watched = world.repo.commits().find((commit) => commit.checkRuns.length > 0).sha;
  expect(world.repo.merges).toEqual([{ number: 1000, sha: watched, method: "merge" }]);
  expect([world.repo.tip("issue-7"), world.repo.issues.get(7).state]).toEqual([undefined, "closed"]);
  expect(world.record()).toMatchObject({ outcome: "merged", issue_branch: "issue-7" });
});

each([
  ["the setting", (world) => world.configure({ merge: { method: "Rebase" } }), "rebase"],
  ["the repository", (world) => (world.repo.settings.allow_merge_commit = false), "squash"],
  [
    "the default, with a commit that closes the issue",
    (world) => world.agent.script(commits("touch a", "Fixes #7")),
    "merge",
  ],
  ["linear history", (world) => world.repo.rules.push({ type: "required_linear_history" }), "squash"],
  [
    "a ruleset",
    (world) => world.repo.rules.push({ type: "pull_request", parameters: { allowed_merge_methods: ["rebase"] } }),
    "rebase",
  ],
  [
    "trying, where the token isn't told",
    ({ repo }) => {
      repo.settings.allow_merge_commit = false;
      repo.overrides.allow_merge_commit = undefined;
    },
    "squash",
  ],
])("the method follows from %s", async (_name, arrange, method) => {
  await using world = new World();
  arrange(world);
  await world.run("merge", ISSUE);
  expect(world.repo.merges).toMatchObject([{ method }]);
});

const onceOpen = (happen) => (world) => atFirstPoll(world, happen);

each([
  ["a required review", onceOpen((pull) => (pull.reviewDecision = "REVIEW_REQUIRED")), "requires a review"],
  [
    "a ruleset's review",
    (world) => world.repo.rules.push({ type: "pull_request", parameters: { required_approving_review_count: 1 } }),
    "requires a review",
  ],
  ["requested changes", onceOpen((pull) => (pull.reviewDecision = "CHANGES_REQUESTED")), "requested changes"],
  ["a rule that the token could bypass", onceOpen((pull) => (pull.blocked = true)), "blocks the merge"],
  [
    "someone else's commit",
    onceOpen((_pull, repo) => repo.push("issue-7", { extra: "x" })),
    "that no Run of this issue made",
  ],
  [
    "a push at the last moment",
    (world) => justBefore(world, MERGE, (_pull, repo) => repo.push("issue-7", { extra: "x" })),
    "that no Run of this issue made",
  ],
  [
    "retargeting",
    onceOpen((pull, repo) => {
      repo.push("stable", { s: "x" });
      pull.base = "stable";
    }),
    "retargeted from main to stable",
  ],
  [
    "a method that is no longer allowed",
    (world) => {
      world.configure({ merge: { method: "squash" } });
      atFirstPoll(world, () => Object.assign(world.repo.settings, { allow_squash_merge: false }));
    },
    'merge.method "squash"',
  ],
  [
    "a refusal",
    (world) => world.github.intercept(MERGE, () => refuse(405, "Commits must be signed")),
    "Commits must be signed",
  ],
  [
    "a reply that isn't true",
    (world) => world.github.intercept(MERGE, () => Response.json({ merged: true })),
    "still open",
  ],
])("%s ends as review required, with the pull request ready", async (_name, arrange, cause) => {
  await using world = new World();
  arrange(world);
  expect(await world.run("merge", ISSUE)).toMatchObject({ code: 1, stdout: `${PULL}\n` });
  expect(world.record()).toMatchObject({ outcome: "review required", cause: expect.stringContaining(cause) });
  expect(world.repo.pulls[0]).toMatchObject({ merged: false, draft: false });
  expect(world.repo.tip("issue-7")).toBeDefined();
  expect(world.github.count(MERGE)).toBeLessThanOrEqual(1);
});

test('"Base branch was modified" is tried again', async () => {
  await using world = new World();
  world.github.once(MERGE, () => refuse(405, "Base branch was modified. Review and try the merge again."));
  expect((await world.run("merge", ISSUE)).code).toBe(0);
});

test("CI that turns red between the watch and the merge stops it", async () => {
  await using world = new World({ ci: { max_repairs: 0 } });
  justBefore(world, PULL_GRAPHQL, (pull, repo) => repo.commit(pull.sha).check("late", "failure"));
  await world.run("merge", ISSUE);
  expect([world.record().outcome, world.repo.merges]).toEqual(["failed", []]);
});

each([
  ["merges it", (repo, pull) => repo.merge(pull, "squash"), "merged"],
  [
    "drops it",
    (_repo, pull) => Object.assign(pull, { queued: false, dequeuedFor: "failed checks" }),
    "review required",
  ],
])("a merge queue %s", async (_name, settle, outcome) => {
  await using world = new World();
  world.repo.rules.push({ type: "merge_queue" });
  const run = world.start(["merge", ISSUE]);
  await world.waitsFor(/merge queue/);
  expect(world.repo.pulls[0].queued).toBe(true);
  settle(world.repo, world.repo.pulls[0]);
  await run.done;
  expect(world.record()).toMatchObject({
    outcome,
    cause: outcome === "merged" ? null : expect.stringContaining("failed checks"),
  });
  expect(world.github.count(MERGE)).toBe(0);
});

each([
  [
    "a ruleset",
    IS_THOROUGH ? 20 : 4,
    (repo) =>
      repo.rules.push({
        type: "required_status_checks",
        parameters: { required_status_checks: [], strict_required_status_checks_policy: true },
      }),
  ],
  ["classic protection", 3, (repo) => (repo.classicStrict = true)],
])(
  "where %s wants branches up to date, %d merging Runs all land at no cost in Repairs",
  async (_name, runs, arrange) => {
    await using world = new World({ ci: { max_repairs: 0, poll_seconds: 0.2 } });
    arrange(world.repo);
    const issues = Array.from({ length: runs }, (_, index) => world.repo.addIssue(index + 1).number);
    const results = await Promise.all(issues.map((issue) => world.run("merge", `acme/widgets#${issue}`)));
    expect(results.filter(({ code }) => code !== 0)).toEqual([]);
    expect(issues.filter((issue) => !world.repo.has("main", `fix-${issue}.txt`))).toEqual([]);
  },
);

each([
  ["merging", (pull, repo) => repo.merge(pull), "merged", 0],
  ["closing", (pull) => (pull.state = "closed"), "failed", 1],
])("a person %s the pull request midway gives the right ending", async (_name, happen, outcome, code) => {
  await using world = new World();
  world.repo.ci = (commit) => commit.check("test", "queued");
  atFirstPoll(world, happen);
  expect((await world.run(ISSUE)).code).toBe(code);
  expect(world.record().outcome).toBe(outcome);
  expect(world.repo.pulls).toHaveLength(1);
});

test("trouble after the merge is a warning", async () => {
  await using world = new World();
  world.github.intercept(/^(DELETE|PATCH)/, () => refuse(403, "Not allowed"));
  world.repo.push("release", { old: "x" });
  const { code, warnings } = await world.run("merge", ISSUE, "--base", "release");
  expect(code).toBe(0);
  expect(warnings).toEqual([expect.stringContaining("delete the branch"), expect.stringContaining("close the issue")]);
});

test("a pull request that changes no file is not merged", async () => {
  await using world = new World();
  world.agent.script([{ sh: "git commit -q --allow-empty -m Nothing" }], [{ say: "There is nothing to change." }]);
  await world.run("merge", ISSUE);
  expect(world.record()).toMatchObject({ outcome: "review required", cause: "the pull request changes no file" });
});

test("a draft that a person made midway stays one, even past a Repair and its review", async () => {
  await using world = new World({ security: { review: true } });
  world.agent.set({ work: "touch broken work.txt" });
  atFirstPoll(world, (pull) => (pull.draft = true));
  await world.run("merge", ISSUE);
  expect([world.record().outcome, world.repo.pulls[0].draft]).toEqual(["review required", true]);
});

test("a Run that waited for its turn looks again before it updates its branch", async () => {
  await using world = new World();
  world.repo.classicStrict = true;
  atFirstPoll(world, (_pull, repo) => repo.push("main", { newer: "x" }));
  const turn = tryLock(`${world.home}/locks/acme/widgets/merge-main.lock`);
  const run = world.start(["merge", ISSUE]);
  await world.waitsFor(/its turn/);
  world.repo.pulls[0].state = "closed";
  world.repo.deleteBranch("issue-7");
  turn[Symbol.dispose]();
  await run.done;
  expect([world.record().outcome, world.repo.tip("issue-7")]).toEqual(["failed", undefined]);
});

test("restored at Self-merge with more care, it is reviewed and not merged", async () => {
  await using world = new World();
  world.github.once(MERGE, () => run.kill().then(() => new Response()));
  const run = world.start(["merge", ISSUE]);
  await run.done;
  const { warnings } = await world.run(ISSUE, "--no-merge", "--security-review", "--model", "opus");
  expect(warnings).toEqual([expect.stringContaining("so --model opus is ignored")]);
  expect([world.record().outcome, world.repo.merges]).toEqual(["ready for review", []]);
  expect(world.stages()).toContain("Security review");
});

test.if(IS_THOROUGH)("a Base branch that moves during every run of CI ends in a held merge", async () => {
  await using world = new World();
  const { repo } = world;
  const { ci } = repo;
  repo.classicStrict = true;
  repo.ci = (commit) => [ci(commit), repo.push("main", { [commit.sha]: "x" })];
  await world.run("merge", ISSUE);
  expect(world.record()).toMatchObject({
    outcome: "review required",
    cause: "main moved during each of 30 runs of CI",
  });
});

test("a commit that an agent left on a detached HEAD outlives an update of the branch", async () => {
  await using world = new World();
  world.repo.classicStrict = true;
  atFirstPoll(world, (_pull, repo) => repo.push("main", { newer: "x" }));
  world.agent.script([COMMIT, { sh: "git switch -q --detach" }, COMMIT], [{ say: "I'll stay here." }]);
  expect((await world.run("merge", ISSUE)).stderr).toContain("kept, with 1 commit not on GitHub");
});

each([
  [false, "merged"],
  [true, "review required"],
])("on a server whose GraphQL lacks merge queues, with blocked %p, the outcome is %s", async (blocked, outcome) => {
  await using world = new World();
  world.github.intercept(PULL_GRAPHQL, () =>
    Response.json({ errors: [{ message: "Field 'isMergeQueueEnabled' doesn't exist" }] }),
  );
  atFirstPoll(world, (pull) => (pull.blocked = blocked));
  await world.run("merge", ISSUE);
  expect(world.record().outcome).toBe(outcome);
});
