import { expect, test } from "bun:test";
import { refuse } from "../fakes/github/refuse.ts";
import { COMMIT } from "../fakes/harness/agent.ts";
import { each, long } from "../support/each.ts";
import { polls, requires, statusComment } from "../support/scenes.ts";
import { until } from "../support/until.ts";
import { ISSUE, World } from "../support/world.ts";

const NO_REPAIRS = { ci: { max_repairs: 0 } };

each([
  [
    "a failure on the third page",
    (commit) => {
      for (let job = 0; job <= 250; job++) commit.check(`job ${job}`, job < 250 ? "success" : "failure");
    },
  ],
  [
    "a failed status beside green check runs",
    (commit) => [commit.check("test", "success"), commit.status("jenkins", "error")],
  ],
  [
    "a status and a check run of one name",
    (commit) => [commit.check("test", "success"), commit.status("test", "failure")],
  ],
  [
    "a workflow that failed to start, with no jobs",
    (commit) => [commit.check("lint", "success"), commit.workflow({ result: "startup_failure" })],
  ],
  [
    "a failure that another workflow's job of that name hides",
    (commit) => [
      commit.workflow({ jobs: { test: "failure" } }),
      commit.workflow({ workflow: 2, jobs: { test: "success" } }),
    ],
  ],
  [
    "a failure for one event only",
    (commit) => [
      commit.workflow({ event: "push", jobs: { test: "failure" } }),
      commit.workflow({ jobs: { test: "success" } }),
    ],
  ],
  ["a cancelled check with no successor", (commit) => commit.workflow({ jobs: { test: "cancelled" } })],
  [
    "a failure followed by a run that skipped everything",
    (commit) => [commit.workflow({ jobs: { test: "failure" } }), commit.workflow({ jobs: { test: "skipped" } })],
  ],
  ["a time-out", (commit) => commit.check("test", "timed_out")],
])("%s is red", async (_name, ci) => {
  await using world = new World(NO_REPAIRS);
  world.repo.ci = ci;
  expect((await world.run("merge", ISSUE)).code).toBe(1);
  expect(world.record()).toMatchObject({ outcome: "failed", cause: expect.stringContaining("CI is red") });
  expect(world.repo.pulls[0]).toMatchObject({ draft: true, merged: false });
});

each([
  [
    "a failed attempt that was superseded",
    (commit) => [commit.workflow({ jobs: { test: "failure" } }), commit.workflow({ jobs: { test: "success" } })],
  ],
  [
    "a cancelled matrix with unexpanded names",
    (commit) => [
      commit.workflow({ jobs: { "test (matrix.os)": "cancelled" } }),
      commit.workflow({ jobs: { "test (linux)": "success" } }),
    ],
  ],
  [
    "another app's check that was run again",
    (commit) => [commit.check("test", "failure"), commit.check("test", "success")],
  ],
  ["skipped and neutral checks", (commit) => [commit.check("deploy", "skipped"), commit.check("advice", "neutral")]],
  [
    "a job left over from before a successful re-run",
    (commit) => {
      const run = Object.assign(commit.workflow({ jobs: { "test (linux)": "success" } }), {
        run_attempt: 2,
        run_started_at: "2027-01-02T04:00:00Z",
      });
      commit.check("test (matrix.os)", "cancelled", {
        check_suite: { id: run.check_suite_id },
        completed_at: "2027-01-02T03:00:00Z",
      });
    },
  ],
  ["statuses alone", (commit) => commit.status("jenkins", "success")],
])("%s is green", async (_name, ci) => {
  await using world = new World(NO_REPAIRS);
  world.repo.ci = ci;
  await world.run(ISSUE);
  expect(world.record()).toMatchObject({ outcome: "ready for review", cause: null });
});

each([
  [
    "a queued workflow with no jobs yet",
    (world) => (world.repo.ci = (commit) => [commit.check("quick", "success"), commit.workflow({ result: "queued" })]),
    "workflow 1",
  ],
  ["a stale check", (world) => (world.repo.ci = (commit) => commit.check("old", "stale")), "(old)"],
  [
    "a required check that never reports",
    (world) => world.repo.rules.push(requires("e2e")),
    "1 required check to appear (e2e)",
  ],
  ["a required check from the wrong app", (world) => world.repo.rules.push(requires("test", 999)), "to appear (test)"],
  [
    "a check that classic protection requires",
    (world) => (world.repo.protection.required_status_checks = { contexts: ["legacy"] }),
    "(legacy)",
  ],
  [
    "unreadable check runs",
    (world) => world.github.intercept(/check-runs/, () => refuse(403, "Forbidden"), world.isPastPreflight),
    "check runs to be readable",
  ],
  [
    "unreadable rules",
    (world) => world.github.intercept(/rules\//, () => refuse(403, "Resource not accessible"), world.isPastPreflight),
    "branch rules to be readable",
  ],
])("%s is never green, and is named at the time limit", async (_name, arrange, named) => {
  await using world = new World({ ci: { timeout_minutes: 0.005 } });
  arrange(world);
  await world.run("merge", ISSUE);
  expect(world.record()).toMatchObject({ outcome: "review required", cause: expect.stringContaining(named) });
  expect(world.repo.merges).toEqual([]);
});

each(["action_required", "a_conclusion_from_the_future"])(
  "%s needs a person, and costs no Repair",
  async (conclusion) => {
    await using world = new World();
    world.repo.ci = (commit) => commit.check("deploy", conclusion);
    await world.run("merge", ISSUE);
    expect(world.record().cause).toContain(`needs a person, for example to approve a workflow (deploy: ${conclusion})`);
    expect(world.agent.launches()).toHaveLength(1);
  },
);

test("a free plan's refusal to show rules means there are none", async () => {
  await using world = new World();
  world.github.intercept(/rules\//, () => refuse(403, "Upgrade to GitHub Pro or make this repository public"));
  expect((await world.run("merge", ISSUE)).code).toBe(0);
});

test("one quick green check proves nothing within the grace period", async () => {
  await using world = new World({ ci: { grace_seconds: 600, max_repairs: 0 } });
  const run = world.start([ISSUE]);
  await world.waitsFor(/grace period/);
  world.repo.commit(world.repo.tip("issue-7")).check("late", "failure");
  await run.done;
  expect(world.record().cause).toContain("CI is red (late)");
});

test("a check that appears just as the verdict falls is caught by the last read", async () => {
  await using world = new World(NO_REPAIRS);
  world.github.once(
    /check-runs/,
    async (_line, proceed) => {
      const reply = await proceed();
      world.repo.commit(world.repo.tip("issue-7")).check("late", "failure");
      return reply;
    },
    world.isPastPreflight,
  );
  await world.run(ISSUE);
  expect(world.record().outcome).toBe("failed");
});

test("while the pull request shows an older head, that commit's green checks don't count", async () => {
  await using world = new World(NO_REPAIRS);
  const old = world.repo.push("issue-7", { theirs: "x" });
  const pull = world.repo.addPull("issue-7", { staleHead: old });
  world.agent.set({ work: "touch broken" });
  const run = world.start([ISSUE, "--continue"]);
  await world.waitsFor(/GitHub to show the pushed commit/);
  pull.staleHead = undefined;
  await run.done;
  expect(world.record().cause).toContain("CI is red");
});

test("after marking a draft ready, its earlier failure waits for the runs that this starts", async () => {
  await using world = new World({ ci: { grace_seconds: 600, max_repairs: 0 } });
  world.repo.ci = (commit) => commit.workflow({ jobs: { test: "failure" } });
  world.repo.push("issue-7", { theirs: "x" });
  world.repo.addPull("issue-7", { draft: true });
  world.start([ISSUE, "--continue"]);
  await polls(world);
  world.repo.commit(world.repo.tip("issue-7")).workflow({ jobs: { test: "success" } });
  await world.waitsFor(/grace period/);
  expect(world.record().outcome).toBeNull();
});

test("a failure on the test merge commit counts", async () => {
  await using world = new World(NO_REPAIRS);
  world.repo.ci = () => {
    world.repo.pulls[0].testMerge = "f".repeat(40);
    world.repo.commit("f".repeat(40)).status("jenkins", "failure");
  };
  await world.run(ISSUE);
  expect(world.record().cause).toContain("CI is red (jenkins)");
});

each([
  ["not asked to merge", [], () => {}, "ready for review"],
  ["no sign of CI", ["--merge"], () => {}, "merged"],
  [
    "a workflow file",
    ["--merge"],
    (repo) => repo.push("main", { ".github/workflows/ci.yml": "on: push" }),
    "review required",
  ],
  [
    "checks on the Base commit",
    ["--merge"],
    (repo) => repo.commit(repo.tip("main")).status("jenkins", "success"),
    "review required",
  ],
])("no checks appear, with %s", async (_name, flags, arrange, outcome) => {
  await using world = new World();
  world.repo.ci = () => {};
  arrange(world.repo);
  expect((await world.run(ISSUE, ...flags)).stderr).toContain("No checks appeared");
  expect(world.record().outcome).toBe(outcome);
  expect(world.repo.pulls[0].draft).toBe(false);
});

long("polls of unchanged CI cost no quota, however many pages it has", async () => {
  await using world = new World();
  world.repo.ci = (commit) => {
    for (let job = 0; job < 150; job++) commit.check(`job ${job}`, job < 149 ? "success" : "queued");
  };
  const run = world.start([ISSUE]);
  await until(() => statusComment(world)?.body.includes("CI watch"));
  await polls(world, 8);
  const charged = () => world.github.calls.filter(({ status }) => status !== 304).length;
  const before = charged();
  await polls(world, 15);
  expect([before < 50, charged()]).toEqual([true, before]);
  Object.assign(world.repo.commit(world.repo.tip("issue-7")).checkRuns[149], {
    status: "completed",
    conclusion: "success",
  });
  expect((await run.done).code).toBe(0);
});

each([
  ["5xx", () => refuse(502, "Bad Gateway"), /answered 502/],
  ["a secondary rate limit", () => refuse(403, "secondary rate limit", { "retry-after": "1" }), /rate limit/],
  [
    "the primary rate limit",
    () => refuse(403, "limit", { "x-ratelimit-remaining": "0", "x-ratelimit-reset": String(Date.now() / 1000 + 1) }),
    /rate limit/,
  ],
  ["an empty reply", () => new Response(""), /not JSON/],
])("%s is waited out, visibly", async (_name, reply, reason) => {
  await using world = new World();
  const recover = world.github.intercept(/check-runs/, reply, world.isPastPreflight);
  const run = world.start([ISSUE]);
  await until(async () => reason.test((await world.run("status")).stdout));
  recover();
  expect((await run.done).code).toBe(0);
});

test("a lost network is waited out", async () => {
  await using world = new World();
  world.agent.script([{ sh: "touch a && git add a && git commit -qm a" }, { gate: "working" }]);
  const run = world.start([ISSUE]);
  await world.agent.reaches("working");
  world.github.stop();
  world.agent.open("working");
  await world.waitsFor(/can't be reached/);
  world.github.start();
  expect((await run.done).code).toBe(0);
});

each([/^POST .*\/pulls$/, /^PUT .*\/merge$/])("a write whose reply is lost is not repeated: %s", async (write) => {
  await using world = new World();
  world.github.once(write, (_line, proceed) => proceed().then(() => refuse(502, "Bad Gateway")));
  expect((await world.run("merge", ISSUE)).code).toBe(0);
  expect(world.github.count(write)).toBe(1);
});

long("jobs that skip drafts do run when a failed Run is carried on, and skipped ones alone are not green", async () => {
  await using world = new World(NO_REPAIRS);
  const { ci } = world.repo;
  world.repo.push("main", { ".github/workflows/ci.yml": "on: pull_request" });
  world.repo.ci = (commit) => (world.repo.pulls[0].draft ? commit.workflow({ jobs: { test: "skipped" } }) : ci(commit));
  // As on GitHub, CI starts with the push rather than when it is next asked about.
  world.github.intercept(/^POST .*receive-pack/, (_line, proceed) =>
    proceed().finally(() => world.repo.pulls.map((pull) => world.repo.headOf(pull))),
  );
  world.agent.script(...Array(3).fill([{ sh: "touch broken" }, COMMIT]));
  const edited = (body) => Object.assign(world.repo.issues.get(7), { body });
  for (const body of ["Once.", "Twice."]) {
    edited(body);
    expect((await world.run("merge", ISSUE)).stderr).toContain("CI is red");
  }

  edited("Three times.");
  world.repo.ci = (commit) => commit.workflow({ jobs: { test: "skipped" } });
  await world.run("merge", ISSUE);
  expect(world.record()).toMatchObject({ outcome: "review required", cause: expect.stringContaining("no checks") });
});

test("a required check that an admin stops requiring is no longer waited for", async () => {
  await using world = new World();
  world.repo.rules.push(requires("e2e"));
  const run = world.start([ISSUE]);
  await world.waitsFor(/to appear \(e2e\)/);
  world.repo.rules = [];
  expect((await run.done).code).toBe(0);
});

long("an edit of the pull request starts the grace period again", async () => {
  await using world = new World({ ci: { grace_seconds: 1, max_repairs: 0 } });
  let edits = 0;
  const stop = world.github.intercept(/GET .*pulls\/1000$/, (_line, proceed) => {
    world.repo.pulls[0].title = `Edit ${++edits}`;
    return proceed();
  });
  const run = world.start(["merge", ISSUE]);
  // At 0.05 s each, these polls outlast the first grace period twice over.
  await until(() => edits > 50 || world.record()?.outcome);
  expect(world.record().outcome).toBeNull();
  stop();
  expect((await run.done).code).toBe(0);
});

const FAKETIME = [...new Bun.Glob("*/faketime/libfaketime.so.1").scanSync({ cwd: "/usr/lib", absolute: true })][0];

test.skipIf(!FAKETIME).each(["-1h", "+7h"])(
  "a clock that steps by %s neither stalls a wait nor ends the watch",
  async (step) => {
    await using world = new World();
    const clock = world.write("clock", "+0");
    const env = {
      LD_PRELOAD: FAKETIME,
      FAKETIME_TIMESTAMP_FILE: clock,
      FAKETIME_NO_CACHE: "1",
      DONT_FAKE_MONOTONIC: "1",
    };
    world.repo.ci = (commit) => commit.check("test", "queued");
    const run = world.start(["merge", ISSUE], { env });
    await world.waitsFor(/to finish/);
    world.github.once(/check-runs/, () => refuse(502, "Bad Gateway"));
    await world.waitsFor(/502/);
    world.write(clock, step);
    await polls(world);
    world.repo.commit(world.repo.tip("issue-7")).check("test", "success");
    expect((await run.done).code).toBe(0);
    expect(Math.round((Date.parse(world.record().ended_at) - Date.now()) / 3_600_000)).toBe(Number.parseInt(step, 10));
  },
);
