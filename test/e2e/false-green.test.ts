// Green that isn't, and red that isn't.
import { expect, test } from "bun:test";
import { deletedTests } from "../../src/git/test-files.ts";
import { ACTIONS } from "../fakes/github/commit.ts";
import { COMMIT } from "../fakes/harness/agent.ts";
import { each, long } from "../support/each.ts";
import { atFirstPoll, carryOn, commits, polls, requires } from "../support/scenes.ts";
import { ISSUE, World } from "../support/world.ts";

const BREAK = commits("touch broken work.txt");
const NOTHING = [{ say: "It looks like a flake." }];
const held = (holds, cause = "") => ({ outcome: "review required", holds, cause: expect.stringContaining(cause) });
const MERGED = { outcome: "merged", cause: null, holds: [] };

/** Adds to what CI does for each head. */
function alsoOnEachHead(world, more) {
  const { ci } = world.repo;
  world.repo.ci = (commit, ...rest) => [ci(commit, ...rest), more(commit)];
}

async function merge(world) {
  await world.run("merge", ISSUE);
  return world.ending();
}

function monorepo(world, event = "pull_request") {
  world.repo.addWorkflow("api.yml", { [event]: { paths: ["api/**"] } }, { api: "test ! -e api/broken" });
  world.repo.addWorkflow("web.yml", { [event]: { paths: ["web/**"] } }, { web: "test ! -e web/broken" });
}

each([
  ["an ordinary change", (world) => world.repo.addWorkflow("ci.yml", ["push", "pull_request"]), "touch a"],
  ["a change to one package of a monorepo", monorepo, "mkdir api && touch api/a"],
  ["a change that no workflow is for", monorepo, "touch NOTES"],
  ["a repository with no CI", (world) => (world.repo.ci = () => {}), "touch a"],
  [
    "a repository that only has releases",
    (world) => world.repo.addWorkflow("release.yml", { push: { tags: ["v*"] } }),
    "touch a",
  ],
  [
    "a workflow that is turned off",
    (world) => [
      world.repo.addWorkflow("ci.yml", "push"),
      world.repo.disabledWorkflows.push(".github/workflows/ci.yml"),
    ],
    "touch a",
  ],
  [
    "a test that is moved",
    (world) => world.repo.push("main", { "a.test.js": "x\n" }),
    "mkdir test && mv a.test.js test",
  ],
])("%s is merged with no person", async (_name, arrange, work) => {
  await using world = new World();
  arrange(world);
  world.agent.set({ work });
  expect(await merge(world)).toEqual(MERGED);
  expect(world.agent.launches()).toHaveLength(1);
});

test("a flake that passes on its re-run is merged with no person", async () => {
  await using world = new World();
  world.repo.onRerun = (commit, run) => commit.finish(run, "success");
  world.agent.script(BREAK, NOTHING);
  expect(await merge(world)).toEqual(MERGED);
  expect(world.repo.pulls[0].body).not.toContain("Repair");
});

test("a commit that skips CI is untested although another check passes, until a writer approves it", async () => {
  await using world = new World();
  world.repo.addWorkflow("ci.yml", "pull_request");
  alsoOnEachHead(world, (commit) => commit.status("license/cla", "success"));
  world.agent.script(commits("touch broken", "Work [skip ci]"), NOTHING);
  expect(await merge(world)).toEqual(held(["Inspection", "untested"], "says to skip CI (.github/workflows/ci.yml)"));
  world.repo.review(world.repo.pulls[0], "maintainer", "APPROVED");
  expect((await carryOn(world)).code).toBe(0);
});

test("a commit that skips another CI, which the Base commit has, is untested", async () => {
  await using world = new World();
  world.repo.commit(world.repo.tip("main")).status("ci/circle", "success");
  world.repo.ci = (commit) => commit.status("license/cla", "success");
  world.agent.script(commits("touch a", "Work [ci skip]"), NOTHING);
  expect(await merge(world)).toEqual(held(["Inspection", "untested"], "ci/circle"));
});

each([
  ["a workflow", (repo) => repo.addWorkflow("ci.yml", "push")],
  ["another CI", (repo) => repo.commit(repo.tip("main")).status("jenkins", "success")],
  ["a required workflow", (repo) => repo.rules.push({ type: "workflows" })],
])("a review bot's pass doesn't stand in for %s that never started", async (_name, arrange) => {
  await using world = new World();
  arrange(world.repo);
  world.repo.ci = (commit) => commit.workflow({ event: "dynamic", jobs: { Agent: "success" } });
  expect(await merge(world)).toEqual(held(["untested"]));
});

each([
  ["license/cla", "review required"],
  ["ci/circle", "merged"],
])("with every workflow skipped, a pass of %s alone ends as %s", async (status, outcome) => {
  await using world = new World();
  world.repo.addWorkflow("ci.yml", "pull_request");
  world.repo.commit(world.repo.tip("main")).status("ci/circle", "success");
  world.repo.ci = (commit) => [commit.workflow({ jobs: { test: "skipped" } }), commit.status(status, "success")];
  expect((await merge(world)).outcome).toBe(outcome);
});

long(
  "a Repair that deletes the failing workflow needs a review, merge or no merge, in every later Run too",
  async () => {
    await using world = new World({ merge: { protected_paths: [] } });
    world.repo.addWorkflow("ci.yml", "pull_request");
    world.agent.script(BREAK, commits("rm .github/workflows/ci.yml"));
    expect((await world.run(ISSUE)).code).toBe(1);
    expect(world.ending()).toEqual(held(["vanished check"], "has not been seen to pass (test)"));
    expect(await merge(world)).toEqual(held(["vanished check"]));
    world.configure({ ci: { ignore: ["test"] } });
    expect(await merge(world)).toEqual(MERGED);
  },
);

test("a fix that doesn't start the path-filtered workflow that was red needs a review", async () => {
  await using world = new World();
  monorepo(world, "push");
  world.agent.script(commits("mkdir api web && touch api/broken web/a"), commits("touch web/b"));
  expect(await merge(world)).toEqual(held(["untested", "vanished check"], "(api)"));
});

long("a path-filtered workflow that passed needn't run again for a Repair elsewhere", async () => {
  await using world = new World();
  monorepo(world, "push");
  world.agent.script(commits("mkdir api web && touch api/a web/a web/broken"), commits("rm web/broken"));
  expect(await merge(world)).toEqual(MERGED);
});

long("but it must, if the Repair touches its paths", async () => {
  await using world = new World();
  monorepo(world, "push");
  const { ci } = world.repo;
  // Only the first push starts workflows for both packages.
  world.repo.ci = (commit, pull, before) => {
    ci(commit, pull, before);
    if (before) commit.workflowRuns = commit.workflowRuns.filter(({ path }) => !path.includes("api"));
  };
  world.agent.script(commits("mkdir api web && touch api/a web/a web/broken"), commits("rm web/broken; touch api/b"));
  expect(await merge(world)).toEqual(held(["untested"], "api.yml"));
});

test("a check of the same name in another workflow, or one that is skipped, doesn't make up for the red one", async () => {
  await using world = new World();
  world.repo.ci = (commit) => {
    commit.workflow({ jobs: { test: world.repo.has(commit.sha, "broken") ? "failure" : "skipped" } });
    commit.workflow({ workflow: 2, jobs: { test: "success" } });
  };
  world.agent.script(BREAK);
  expect(await merge(world)).toEqual(held(["vanished check"]));
});

each([
  ["one that was there", (world) => world.repo.push("main", { "test/retry.js": "x" }), "touch broken a"],
  ["one that the work added", () => {}, "mkdir test && touch broken a test/retry.js"],
])("a Repair that deletes a test, %s, is held and the description says what it did", async (_name, arrange, work) => {
  await using world = new World();
  arrange(world);
  world.agent.script(commits(work), [...commits("rm broken test/retry.js"), { say: "All green now." }]);
  expect(await merge(world)).toMatchObject({
    outcome: "review required",
    holds: expect.arrayContaining(["deleted test"]),
  });
  expect(world.repo.pulls[0].body).toContain("**Repair of test.** Deleted broken, test/retry.js.\nAll green now.");
});

each([
  ["mkdir -p .github && touch .github/dependabot.yml", ".github/dependabot.yml"],
  ["mkdir docs && touch docs/CodeOwners", "docs/CodeOwners"],
  ["git mv Jenkinsfile old", "Jenkinsfile"],
  ["touch .circleci", ".circleci"],
])("a protected path holds the merge: %s", async (work, path) => {
  await using world = new World();
  world.repo.push("main", { Jenkinsfile: "pipeline {}\n" });
  world.agent.set({ work });
  expect(await merge(world)).toEqual(held(["protected path"], `(${path})`));
});

test("merge.protected_paths replaces the default, and without a merge a Hold is only a remark", async () => {
  await using world = new World({ merge: { protected_paths: ["/migrations/"] } });
  world.agent.set({ work: "mkdir .github migrations && touch .github/a migrations/1.sql" });
  expect((await world.run(ISSUE)).code).toBe(0);
  expect(world.ending()).toEqual({
    outcome: "ready for review",
    cause: "it changes a protected path (migrations/1.sql)",
    holds: ["protected path"],
  });
});

long("a check that the Base commit has gets its grace period after the last one has ended", async () => {
  await using world = new World({ ci: { grace_seconds: 3, max_repairs: 0 } });
  for (const name of ["ci/build", "ci/e2e"]) world.repo.commit(world.repo.tip("main")).status(name, "success");
  world.repo.ci = (commit) => commit.status("ci/build", "pending");
  const run = world.start(["merge", ISSUE]);
  await world.waitsFor(/ci\/build/);
  // Long enough for the first grace period to be over.
  await polls(world, 70);
  const head = world.repo.commit(world.repo.tip("issue-7"));
  head.status("ci/build", "success");
  await world.waitsFor(/grace period/);
  head.status("ci/e2e", "failure");
  await run.done;
  expect(world.ending().cause).toContain("CI is red (ci/e2e)");
});

each([
  [[], MERGED],
  [[requires("nightly")], expect.objectContaining({ outcome: "failed" })],
])("a job that may fail isn't red, unless a rule requires it: %j", async (rules, ending) => {
  await using world = new World({ ci: { max_repairs: 0 } });
  const nightly = { "continue-on-error": true, steps: [{ run: "false" }] };
  world.repo.addWorkflow("ci.yml", "pull_request", { test: "true", nightly });
  world.repo.rules = rules;
  expect(await merge(world)).toEqual(ending);
});

each([
  ["a status that is red", (commit) => commit.status("Codecov/patch", "failure"), "codecov/*", "failed"],
  ["a status that never ends", (commit) => commit.status("preview (eu)", "pending"), "Preview (??)", "review required"],
  [
    "a review bot that fails",
    (commit) => commit.workflow({ workflow: 9, event: "dynamic", jobs: { Agent: "failure" } }),
    "agent",
    "review required",
  ],
  [
    "a job that never ends",
    (commit) => commit.workflow({ workflow: 9, jobs: { soak: "queued" } }),
    "soak",
    "review required",
  ],
])("for %s the ending suggests ci.ignore, which lets it through", async (_name, optional, pattern, outcome) => {
  await using world = new World({ ci: { timeout_minutes: 0.01 } });
  alsoOnEachHead(world, optional);
  world.agent.script(null, NOTHING);
  expect(await merge(world)).toMatchObject({ outcome, cause: expect.stringContaining("ci.ignore") });
  expect(world.github.count(/rerun/)).toBe(0);
  world.configure({ ci: { ignore: [pattern] } });
  expect(await merge(world)).toEqual(MERGED);
});

test("ci.ignore doesn't cover a check that a rule requires", async () => {
  await using world = new World({ ci: { ignore: ["*"], max_repairs: 0 } });
  world.repo.rules.push(requires("test"));
  world.agent.script(BREAK);
  expect((await merge(world)).cause).toContain("CI is red (test)");
});

long("a job that waits for approval hides no failure beside it, and is then named", async () => {
  await using world = new World();
  world.repo.ci = (commit) =>
    commit.workflow({
      jobs: { test: world.repo.has(commit.sha, "broken") ? "failure" : "success", deploy: "waiting" },
    });
  world.agent.script(BREAK);
  expect(await merge(world)).toEqual(held(["unfinished CI"], "the approval of 1 job (deploy)"));
  expect([world.stages().includes("Repair"), world.repo.pulls[0].draft]).toEqual([true, false]);
});

long("a required check that a path filter left out is named once all else has long been over", async () => {
  await using world = new World();
  monorepo(world);
  world.repo.rules.push(requires("web"));
  world.agent.set({ work: "mkdir api && touch api/a" });
  expect(await merge(world)).toEqual(held(["unfinished CI"], "1 required check to appear (web)"));
  expect(world.repo.pulls[0].draft).toBe(false);
});

each([
  ["a scheduled run", (commit) => commit.workflow({ event: "schedule", jobs: { test: "failure" } })],
  ["another workflow", (commit) => commit.workflow({ workflow: 2, event: "push", jobs: { test: "failure" } })],
  ["a status", (commit) => commit.status("test", "failure")],
])("a job of the same name that is red on main in %s is not this one", async (_name, onMain) => {
  await using world = new World();
  onMain(world.repo.commit(world.repo.tip("main")));
  world.agent.script(BREAK);
  expect(await merge(world)).toEqual(MERGED);
  expect([world.github.count(/rerun/), /red on `main`/.test(world.agent.launches()[1].prompt)]).toEqual([0, false]);
});

each([
  ["passes on its one re-run", "success", [], "merged", 1],
  ["is mended by the one Repair", "failure", [], "merged", 2],
  ["outlasts both", "failure", [[COMMIT]], "failed", 2],
])("a check that is red on main too and %s", async (_name, rerun, repairs, outcome, launches) => {
  await using world = new World();
  world.repo.commit(world.repo.push("main", { broken: "" })).workflow({ event: "push", jobs: { test: "failure" } });
  world.repo.onRerun = (commit, run) => commit.finish(run, rerun);
  world.agent.script(null, ...repairs);
  expect((await merge(world)).outcome).toBe(outcome);
  const prompts = world.agent.launches().map(({ prompt }) => /red on `main` too/.test(prompt));
  expect([world.github.count(/rerun/), prompts]).toEqual([1, [false, true].slice(0, launches)]);
});

test("a pull request that GitHub calls unstable for no visible reason is not merged", async () => {
  await using world = new World();
  world.repo.ci = (commit) => commit.check("test", "success", { app: ACTIONS });
  atFirstPoll(world, (pull) => (pull.unstable = true));
  expect(await merge(world)).toEqual(held(["unknown"]));
});

/** CI that gives each head the next of these results, and then the last again. */
function inTurn(world, ...results) {
  world.repo.ci = (commit) => (results.length > 1 ? results.shift() : results[0])(commit);
}

const jobs = (results) => (commit) => commit.workflow({ jobs: results });

test("a reporter's failure is red although its workflow run succeeds, and may pass in another's", async () => {
  await using world = new World();
  const reporting = (result, workflow) => (commit) => {
    const check_suite = { id: commit.workflow({ workflow, jobs: { build: "success" } }).check_suite_id };
    commit.check("JUnit", result, { app: ACTIONS, check_suite, output: { title: "40 tests run" } });
  };
  inTurn(world, reporting("failure", 1), reporting("success", 2));
  world.agent.script(BREAK);
  expect([await merge(world), world.stages().includes("Repair")]).toEqual([MERGED, true]);
});

each([
  ["CodeRabbit", "review required"],
  ["jenkins/pr-merge", "merged"],
])("where the Base commit has jenkins/branch, a pass of %s alone ends as %s", async (status, outcome) => {
  await using world = new World();
  world.repo.commit(world.repo.tip("main")).status("jenkins/branch", "success");
  world.repo.ci = (commit) => commit.status(status, "success");
  expect((await merge(world)).outcome).toBe(outcome);
});

test("a settings file of another CI is a sign of it, where the Base commit has no checks", async () => {
  await using world = new World();
  world.repo.push("main", { ".circleci/config.yml": "version: 2.1" });
  world.repo.ci = () => {};
  expect(await merge(world)).toEqual(held(["untested"]));
});

each([
  ["passes beside skipped tests", { test: "skipped" }, "success", "review required"],
  ["is skipped, and no tests are due", null, "skipped", "merged"],
])("a workflow that only tends the pull request is no CI when it %s", async (_name, tests, result, outcome) => {
  await using world = new World();
  if (tests) world.repo.addWorkflow("ci.yml", "pull_request");
  world.repo.addWorkflow("2.yml", "pull_request", { label: { steps: [{ uses: "actions/labeler@v5" }] } });
  world.repo.ci = (commit) => [tests && jobs(tests)(commit), commit.workflow({ workflow: 2, jobs: { label: result } })];
  expect((await merge(world)).outcome).toBe(outcome);
});

test("a later run that skips a job doesn't replace its failure", async () => {
  await using world = new World({ ci: { max_repairs: 0 } });
  world.repo.ci = (commit) => ["failure", "skipped"].map((test) => jobs({ test, labels: "success" })(commit));
  expect((await merge(world)).cause).toContain("CI is red (test)");
});

test("a run that is cancelled for its twin on another event costs no Repair", async () => {
  await using world = new World({ ci: { max_repairs: 0 } });
  world.repo.ci = (commit) => [
    commit.workflow({ event: "push", jobs: { test: "cancelled" } }),
    jobs({ test: "success" })(commit),
  ];
  expect(await merge(world)).toEqual(MERGED);
});

each([
  [{ test: "failure" }, { test: "neutral" }, "review required"],
  [{ changes: "success", test: "cancelled" }, { changes: "success", test: "skipped" }, "review required"],
  [{ test: "cancelled" }, { "test (linux)": "success" }, "merged"],
])("%j and then, after a Repair, %j ends as %s", async (before, after, outcome) => {
  await using world = new World();
  inTurn(world, jobs(before), jobs(after));
  world.agent.script(BREAK);
  expect((await merge(world)).outcome).toBe(outcome);
});

each(["timed_out", "failure"])(
  "%s counts as seen even if the head moves before its workflow has ended",
  async (test) => {
    await using world = new World();
    inTurn(world, jobs({ test, lint: "in_progress" }), jobs({ test: "skipped", lint: "success" }));
    world.agent.script([COMMIT]);
    const run = world.start(["merge", ISSUE]);
    await world.waitsFor(/lint/);
    world.repo.push("main", { "work.txt": "theirs\n" });
    await run.done;
    expect(world.ending().holds).toEqual(["vanished check"]);
  },
);

long("a job that no runner takes up doesn't keep a failure beside it from its Repair", async () => {
  await using world = new World();
  inTurn(world, jobs({ test: "failure", gpu: "queued" }), jobs({ test: "success", gpu: "success" }));
  world.agent.script(BREAK);
  expect(await merge(world)).toEqual(MERGED);
});

test("a workflow that comes to main after the push is taken in, and run", async () => {
  await using world = new World();
  world.repo.addWorkflow("ci.yml", "pull_request");
  atFirstPoll(world, (_pull, repo) => repo.addWorkflow("lint.yml", "pull_request", { lint: "true" }));
  expect(await merge(world)).toEqual(MERGED);
});

each([
  ["git mv a.test.js a.test.js.skip", "review required"],
  [": > a.test.js", "review required"],
  ["git rm -q integration_tests/upload.py", "review required"],
  ["echo '/* a.test.js */' > a.test.js", "review required"],
  ["echo '# To do' > test_new.py", "review required"],
  ["echo 'run(); // Once' > a.test.js; echo '# Licence' > test/__init__.py", "merged"],
  ["git rm -q test/fixtures/old.js a.test.js.snap", "merged"],
])("after %s it ends as %s", async (work, outcome) => {
  await using world = new World();
  const files = ["a.test.js", "a.test.js.snap", "integration_tests/upload.py", "test/fixtures/old.js"];
  world.repo.push("main", Object.fromEntries(files.map((path) => [path, path])));
  world.repo.push("main", { "test/__init__.py": "" });
  world.agent.set({ work });
  expect((await merge(world)).outcome).toBe(outcome);
});

test("what counts as deleting a test", () => {
  const deleting = `shop/tests.py src/parser/tests.rs lib/upload-test.js lib/upload-spec.js src/TestUpload.java
    UnitTests/Upload.cs index.test-d.ts testsuite/upload.exp src/UploadSpec.scala upload_test.go test.js
    tests/test_a.py>tests/disabled_test_a.py tests/test_a.py>tests/test_a.py.txt test/a.js>test/a.js.orig
    test/a.test.js>test/a.skip.js`.split(/\s+/);
  const others = `tests/.gitkeep tests/requirements.txt tests/expected.golden .env.test.local src/latest.js
    src/contest/a.js src/Testimonial.java api/PodSpec.java test/a.js>test/a.ts a.test.js>test/a.js
    tests/test_a.py>tests/test_b.py`.split(/\s+/);
  const changes = [...deleting, ...others].map((one) => ({ before: one.split(">")[0], after: one.split(">")[1] }));
  expect(deletedTests(changes)).toEqual(deleting.map((one) => one.split(">")[0]));
});

test("a test that one Repair deletes and the next puts back is no Hold", async () => {
  await using world = new World();
  world.agent.script(
    commits("touch broken; echo x > a.test.js"),
    commits("rm a.test.js"),
    commits("echo x > a.test.js; rm broken"),
  );
  expect(await merge(world)).toEqual(MERGED);
});

test("a main that is red and busy is merged in once, not for ever", async () => {
  await using world = new World({ ci: { max_repairs: 0 } });
  const { repo } = world;
  repo.ci = (commit) => {
    for (const red of [commit, repo.commit(repo.tip("main"))]) red.status("test", "failure");
    repo.push("main", { [commit.sha]: "x" });
  };
  expect([(await merge(world)).outcome, world.stages().filter((stage) => stage === "CI watch").length]).toEqual([
    "failed",
    2,
  ]);
});
