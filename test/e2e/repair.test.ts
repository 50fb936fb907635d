import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { refuse } from "../fakes/github/refuse.ts";
import { COMMIT } from "../fakes/harness/agent.ts";
import { each, long } from "../support/each.ts";
import { until } from "../support/until.ts";
import { ISSUE, PULL, World } from "../support/world.ts";

const BREAK = [{ sh: "touch broken" }, COMMIT];
const NOTHING = [{ say: "It looks like a flake." }];

test("red CI gets a Repair with the end of the log, and the Run goes on to merge", async () => {
  await using world = new World();
  const noise = "2027-01-02T03:15:00.1234567Z compiling\r\n".repeat(100_000);
  const log = `\ufeff${noise}2027-01-02T03:15:01.0Z \x1b[31mexpected 3, got 2\x1b[0m\n##[error]exit 1\n${"cleaning up\n".repeat(3000)}`;
  world.repo.ci = (commit) =>
    commit.workflow({
      log,
      jobs: { lint: "success", test: world.repo.has(commit.sha, "broken") ? "failure" : "success" },
    });
  world.agent.script(BREAK);
  expect(await world.run("merge", ISSUE)).toMatchObject({ code: 0, stdout: `${PULL}\n`, warnings: [] });

  expect(world.stages()).toEqual([
    "implement",
    "pull request",
    "CI watch",
    "Repair",
    "CI watch",
    "Self-merge",
    "cleanup",
  ]);
  const { prompt, resumed } = world.agent.launches()[1];
  expect(resumed).toBeUndefined();
  expect(prompt).toMatch(/type="data">\nFailing: test\n[\s\S]*compiling\nexpected 3, got 2\n##\[error\]exit 1/);
  expect(prompt).not.toContain("\x1b");
  expect(prompt.length).toBeLessThan(30_000);
  expect(world.repo.has("main", "work.txt") && !world.repo.has("main", "broken")).toBe(true);
});

test("a Repair goes ahead without a log that has expired", async () => {
  await using world = new World();
  world.github.intercept(/\/logs$/, () => refuse(410, "Gone"));
  world.agent.script(BREAK);
  expect((await world.run(ISSUE)).code).toBe(0);
  expect(world.agent.launches()[1].prompt).toContain("The log is not available");
});

long("Repairs stop at ci.max_repairs, and the command that the Run gives picks its work up", async () => {
  await using world = new World({ ci: { max_repairs: 2 } });
  world.agent.script(BREAK, [COMMIT], [COMMIT], [{ sh: "git rm -q broken" }, COMMIT]);
  const { code, stdout, stderr } = await world.run("merge", ISSUE, "--model", "opus");
  expect({ code, stdout }).toEqual({ code: 1, stdout: `${PULL}\n` });
  expect(stderr).toContain("Failed at CI watch: CI is red (test) after 2 Repairs");
  expect(world.repo.pulls[0].draft).toBe(true);

  const carryOn = /Carry on with: thirdshift (.*)/.exec(stderr)[1].split(" ");
  expect(await world.run(...carryOn)).toMatchObject({ code: 0, stdout: `${PULL}\n` });
  expect(world.record()).toMatchObject({ outcome: "merged", model: "opus" });
  expect(world.repo.read("main", "work.txt").split("\n")).toHaveLength(4);
});

test("after a Repair that changes nothing, the jobs are re-run, and the old failure doesn't count meanwhile", async () => {
  await using world = new World();
  world.agent.script(BREAK, NOTHING);
  world.repo.onRerun = (commit, run) => commit.finish(run, "success");
  world.github.once(/rerun-failed-jobs/, () => Response.json({}, { status: 201 }));
  const run = world.start([ISSUE]);
  await until(() => world.github.count(/rerun/) === 1);
  await world.waitsFor(/to finish \(test\)/);
  const commit = world.repo.commit(world.repo.tip("issue-7"));
  commit.workflowRuns[0].run_attempt = 2;
  commit.finish(commit.workflowRuns[0], "success");
  expect((await run.done).code).toBe(0);
});

each([
  ["fails again", () => {}],
  ["is refused", (world) => world.github.intercept(/rerun/, () => refuse(403, "This workflow run cannot be retried"))],
])("if the one re-run %s, the Run fails", async (_name, arrange) => {
  await using world = new World();
  arrange(world);
  world.agent.script(BREAK, NOTHING);
  await world.run(ISSUE);
  expect(world.record().cause).toContain("CI is still red (test)");
  expect([world.github.count(/rerun/), world.agent.launches().length]).toEqual([1, 2]);
});

test("if the Base branch has been mended since, it is merged in", async () => {
  await using world = new World({ ci: { max_repairs: 0 } });
  world.repo.ci(world.repo.commit(world.repo.push("main", { broken: "" })));
  world.github.once(/^POST .*pulls$/, (_line, proceed) => {
    world.repo.push("main", { broken: null });
    return proceed();
  });
  expect((await world.run(ISSUE)).code).toBe(0);
});

async function conflictWhileWaiting(world, ...launches) {
  const { ci } = world.repo;
  world.repo.ci = (commit) => commit.check("test", "queued");
  world.agent.script([{ sh: "echo ours > README.md" }, COMMIT], ...launches);
  const run = world.start(["merge", ISSUE]);
  await world.waitsFor(/to finish/);
  const pushed = world.repo.tip("issue-7");
  world.repo.ci = ci;
  world.repo.push("main", { "README.md": "theirs\n" });
  return { pushed, ...(await run.done) };
}

test("a conflict is noticed while waiting, and repaired by a merge", async () => {
  await using world = new World();
  const { code, pushed } = await conflictWhileWaiting(world);
  expect(code).toBe(0);
  expect(world.agent.launches()[1].prompt).toMatch(/conflicts with `origin\/main`[\s\S]*README\.md/);
  expect(world.repo.read("main", "README.md")).toBe("ours\ntheirs");
  expect(world.repo.contains("main", pushed)).toBe(true);
});

test("a conflict that the agent leaves unresolved is never pushed", async () => {
  await using world = new World();
  const { stderr, pushed } = await conflictWhileWaiting(world, NOTHING, NOTHING);
  expect(stderr).toContain("left a merge conflict unresolved");
  expect(world.repo.tip("issue-7")).toBe(pushed);
  expect(existsSync(world.workspace())).toBe(true);
});

test("a Repair that amends the pushed commit is told to make a new one", async () => {
  await using world = new World();
  const amend = { sh: "git rm -q broken && git commit -q --amend --no-edit" };
  world.agent.script(BREAK, [amend], [{ sh: "git reset -q --soft origin/issue-7 && git commit -qm Repair" }]);
  expect((await world.run(ISSUE)).code).toBe(0);
  expect(world.agent.launches()[2].prompt).toContain("git reset --soft");
});

test("after a flake's re-run, another check that then fails still gets a Repair", async () => {
  await using world = new World();
  world.repo.ci = (commit) => {
    world.repo.ci = (next) => next.workflow({ workflow: 2, jobs: { slow: "success" } });
    const slow = commit.workflow({ workflow: 2, jobs: { slow: "in_progress" } });
    commit.workflow({ jobs: { lint: "failure" } });
    world.repo.onRerun = (_commit, run) => [commit.finish(run, "success"), commit.finish(slow, "failure")];
  };
  world.agent.script(null, NOTHING, [COMMIT]);
  expect((await world.run(ISSUE)).code).toBe(0);
  expect(world.agent.launches()[2].prompt).toContain("Failing: slow");
});
