import { expect, test } from "bun:test";
import { existsSync, rmSync } from "node:fs";
import { COMMIT } from "../fakes/harness/agent.ts";
import { each, long } from "../support/each.ts";
import { git } from "../support/git.ts";
import { atFirstPoll, carryOn } from "../support/scenes.ts";
import { ISSUE, World } from "../support/world.ts";

const verdict = (status) => ({
  say: `Reviewed.\n\`\`\`json\n${JSON.stringify({ findings: [{ status, severity: "high", summary: "SQL injection in search" }] })}\n\`\`\``,
});

test("a fresh Session reviews before the push, and its fixes are delivered", async () => {
  await using world = new World();
  world.agent.script(null, [{ gate: "reviewing" }, COMMIT, verdict("fixed")]);
  const run = world.start(["merge", ISSUE, "--security-review"]);
  await world.agent.reaches("reviewing");
  expect(world.repo.tip("issue-7")).toBeUndefined();
  world.agent.open("reviewing");
  expect((await run.done).code).toBe(0);
  expect(world.stages().slice(0, 3)).toEqual(["implement", "Security review", "pull request"]);
  expect(world.agent.launches()[1].resumed).toBeUndefined();
  expect(world.repo.has("main", "work.txt")).toBe(true);
});

test("an open finding holds the merge, and its details stay on the host", async () => {
  await using world = new World({ security: { review: true } });
  world.agent.script(null, [verdict("open")]);
  await world.run("merge", ISSUE);
  expect(world.record()).toMatchObject({
    outcome: "review required",
    cause: expect.stringContaining("1 finding open"),
  });
  expect(world.commandLog()).toContain("SQL injection in search");
  expect(JSON.stringify([world.repo.pulls, world.record().cause])).not.toContain("injection");
});

test("no valid verdict holds the merge", async () => {
  await using world = new World({ security: { review: true } });
  world.agent.script(null, [{ say: "Looks fine." }], [{ say: '{"findings": "none"}' }]);
  await world.run("merge", ISSUE);
  expect(world.record()).toMatchObject({
    outcome: "review required",
    cause: expect.stringContaining("gave no verdict"),
  });
});

long("a Repair's commits are reviewed too", async () => {
  await using world = new World({ security: { review: true } });
  world.agent.set({ work: "touch broken work.txt" });
  expect((await world.run("merge", ISSUE)).code).toBe(0);
  expect(world.stages().slice(3, 8)).toEqual(["CI watch", "Repair", "Security review", "pull request", "CI watch"]);
});

long(
  "so is a commit that a person makes in the Workspace, when an update from the Base branch would push it",
  async () => {
    await using world = new World({ security: { review: true } });
    world.repo.classicStrict = true;
    atFirstPoll(world, (_pull, repo) => {
      git(world.workspace(), ["commit", "--allow-empty", "-m", "By hand"]);
      repo.push("main", { other: "x" });
    });
    world.agent.script(null, null, [{ gate: "reviewing" }, { say: '```json\n{"findings": []}\n```' }]);
    const run = world.start(["merge", ISSUE]);
    await world.agent.reaches("reviewing");
    expect(git(world.repo.gitDir, ["log", "--format=%s", "issue-7"])).not.toContain("By hand");
    world.agent.open("reviewing");
    expect((await run.done).code).toBe(0);
  },
);

each([
  ["fails", [null, [{ fail: "login" }]]],
  ["never began", [[COMMIT, { fail: "login" }]]],
])("nothing is pushed past a review that %s", async (_name, launches) => {
  await using world = new World({ security: { review: true } });
  world.agent.script(...launches);
  expect((await world.run(ISSUE)).stderr).toContain("The Workspace is kept, with 1 commit not on GitHub");
  expect([world.repo.tip("issue-7"), existsSync(world.workspace())]).toEqual([undefined, true]);
});

test("a fix that is reported but not committed holds the merge", async () => {
  await using world = new World({ security: { review: true } });
  world.agent.script(null, [verdict("fixed")]);
  await world.run("merge", ISSUE);
  expect(world.record()).toMatchObject({
    outcome: "review required",
    cause: expect.stringContaining("left it uncommitted"),
  });
});

test("a review that rewrites pushed history fails the Run, rather than have its fix merged away", async () => {
  await using world = new World({ security: { review: true } });
  const squash = [{ sh: "git reset -q --hard origin/main" }, COMMIT, verdict("fixed")];
  world.agent.set({ work: "touch broken flawed" });
  world.agent.script(null, null, null, squash, [verdict("fixed")]);
  await world.run("merge", ISSUE);
  expect([world.record().cause, world.repo.merges]).toEqual([expect.stringContaining("pushed history rewritten"), []]);
});

test("a review that takes out every commit fails the Run", async () => {
  await using world = new World({ security: { review: true } });
  world.agent.script(null, [{ sh: "git reset -q --hard origin/main" }, verdict("fixed")]);
  await world.run(ISSUE);
  expect(world.record().cause).toContain("took out every commit");
});

test("the verdict is read from the end of a long review that quotes an empty one", async () => {
  await using world = new World({ security: { review: true } });
  const long = `The diff says:\n\`\`\`json\n{"findings": []}\n\`\`\`\n${"Fine so far. ".repeat(8000)}`;
  world.agent.script(null, [{ say: long + verdict("open").say }]);
  await world.run("merge", ISSUE);
  expect(world.ending().cause).toContain("1 finding open");
});

each([
  ["passes over it", [{ say: '```json\n{"findings": []}\n```' }], "review required"],
  ["has fixed it", [COMMIT, verdict("fixed")], "merged"],
])("with a finding open before a Resume, a review that then %s ends as it should", async (_name, then, outcome) => {
  await using world = new World({ security: { review: true } });
  world.agent.script(null, [{ sh: "touch proof.py" }, verdict("open")], [{ sh: "rm proof.py" }, ...then]);
  await world.run("merge", ISSUE);
  expect([world.ending().outcome, world.agent.launches().length]).toEqual([outcome, 3]);
});

const OPEN = { status: "open", severity: "high", summary: "`{id}` goes into the query" };
each([
  ["words after it", `${JSON.stringify({ findings: [OPEN] })}\nShall I fix it?`, "review required"],
  ["an unknown severity", JSON.stringify({ findings: [{ ...OPEN, severity: "moderate" }] }), "review required"],
  ["words after it, and no finding", '{"findings": []}\nAll is well.', "merged"],
])("a verdict that is invalid for %s is not undone by an empty one", async (_name, say, outcome) => {
  await using world = new World({ security: { review: true } });
  world.agent.script(null, [{ say }], [{ say: '{"findings": []}' }]);
  await world.run("merge", ISSUE);
  expect([world.ending().outcome, world.agent.launches().length]).toEqual([outcome, 3]);
});

long(
  "an open finding outlasts a plain merge, an approval and a review that passes over it, until one finds it fixed",
  async () => {
    await using world = new World();
    world.agent.script(null, [verdict("open")], null, [verdict("fixed")], [verdict("fixed")]);
    await world.run(ISSUE, "--security-review");
    world.repo.review(world.repo.pulls[0], "maintainer", "APPROVED");
    await world.run("merge", ISSUE);
    expect([world.ending().holds, world.agent.launches().length]).toEqual([["Security finding"], 2]);

    await carryOn(world);
    expect(world.agent.launches()[2].prompt).toMatch(/type="data">\n.*SQL injection in search/);
    expect(world.ending().cause).toContain("1 finding open");
    await carryOn(world);
    expect(world.ending().cause).toContain("left it uncommitted");

    world.repo.push("issue-7", { fix: "x" });
    world.repo.review(world.repo.pulls[0], "maintainer", "APPROVED");
    expect((await carryOn(world)).code).toBe(0);
  },
);

test("work that an earlier Run pushed unreviewed is reviewed before a Run that asks for that merges it", async () => {
  await using world = new World();
  world.agent.script(null, [verdict("open")]);
  await world.run(ISSUE);
  await world.run("merge", ISSUE, "--security-review");
  expect([world.ending().holds, world.repo.merges]).toEqual([["Security finding"], []]);
});

long("a finding holds again if its fix is lost before the push", async () => {
  await using world = new World();
  world.agent.script(null, [verdict("open")], [COMMIT, verdict("fixed")]);
  await world.run(ISSUE, "--security-review");
  const mend = world.github.intercept(
    /git-receive-pack/,
    () => new Response(null, { status: 400 }),
    world.isPastPreflight,
  );
  await world.run(ISSUE, "--security-review");
  mend();
  rmSync(world.workspace(), { recursive: true });
  await world.run("merge", ISSUE);
  expect(world.ending().holds).toEqual(["Security finding"]);
});

test("a review that was stopped halfway through a fix is finished, even by a Run that asks for none", async () => {
  await using world = new World();
  world.agent.script(null, [COMMIT, { gate: "reviewing" }], [verdict("open")]);
  const run = world.start([ISSUE, "--security-review"]);
  await world.agent.reaches("reviewing");
  await run.kill("SIGINT");
  await world.run("merge", ISSUE);
  expect([world.stages()[0], world.ending().holds]).toEqual(["Security review", ["Security finding"]]);
});

test("a finding still holds the merge after the work was closed, pruned and reopened", async () => {
  await using world = new World();
  world.agent.script(null, [verdict("open")]);
  await world.run("merge", ISSUE, "--security-review");
  const both = [world.repo.pulls[0], world.repo.issues.get(7)];
  for (const one of both) one.state = "closed";
  await world.run("prune", "--older-than", "0");
  for (const one of both) one.state = "open";
  await world.run("merge", ISSUE, "--continue");
  expect(world.record().holds.map(({ kind }) => kind)).toContain("Security finding");
});
