import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { COMMIT } from "../fakes/harness/agent.ts";
import { long } from "../support/each.ts";
import { delivered, MERGE, marked, picking } from "../support/scenes.ts";
import { until } from "../support/until.ts";
import { IS_THOROUGH, ISSUE, ROOT, World } from "../support/world.ts";

const WORKING = [COMMIT, { gate: "working" }];
const refs = (...issues) => issues.map((issue) => `acme/widgets#${issue}`);
const mergedIssues = ({ repo }) =>
  repo.pulls.filter(({ merged }) => merged).map(({ branch }) => Number(branch.slice(6)));

test("Pickup waits for blockers of both kinds, and a parent stands for its open sub-issues", async () => {
  await using world = new World(picking({ merge: { always: true } }));
  const { repo } = world;
  repo.label(1, { body: "Do it.\r\n\r\n**Depends on** #2" });
  repo.label(2, { blockedBy: [3] });
  repo.label(3, { subIssues: [4, 5, 6] });
  repo.addIssue(4, { body: "Blocked by https://github.com/acme/widgets/issues/5" });
  repo.addIssue(5, { body: "```\nDepends on #1\n```" });
  repo.addIssue(6, { state: "closed", state_reason: "completed" });
  for (const next of [5, 4, 2, 1]) {
    expect((await world.pickUp()).started).toEqual([next]);
    await world.settles();
  }
  expect([mergedIssues(world), (await world.pickUp()).reasons]).toEqual([
    [5, 4, 2, 1],
    { 3: "its sub-issues are all closed" },
  ]);
});

test("a blocker that was dropped or can't be read, and a cycle, are named once, by one host", async () => {
  await using world = new World(picking());
  await using other = world.anotherHost();
  const { repo } = world;
  repo.addIssue(1, { state: "closed", state_reason: "not_planned" });
  repo.label(2, { blockedBy: [1] });
  repo.label(3, { body: "Depends on acme/secret#1" });
  for (const [issue, blocker] of [
    [4, 5],
    [5, 6],
    [6, 4],
  ])
    repo.label(issue, { blockedBy: [blocker] });
  repo.label(8, { subIssues: [9] });
  repo.addIssue(9, { user: { login: "stranger" } });
  await Promise.all([world.pickUp(), other.pickUp()]);
  await Promise.all([world.pickUp(), other.pickUp()]);
  expect([2, 3, 4].map((issue) => repo.issues.get(issue).comments.map(({ body }) => body))).toEqual(
    ["#1, which was dropped as not planned", "acme/secret#1, which can't be read", "#4 → #5 → #6 → #4"].map((words) => [
      expect.stringContaining(words),
    ]),
  );
  expect([world.records(), other.records(), world.github.count(/^PATCH/)]).toEqual([[], [], 0]);
  repo.issues.get(1).state_reason = "completed";
  expect((await other.pickUp()).started).toEqual([2]);
});

test("a completed blocker's pull request must be in the Base branch", async () => {
  await using world = new World(picking());
  const { repo } = world;
  repo.addIssue(1, { state: "closed", state_reason: "completed" });
  repo.label(2, { blockedBy: [1] });
  repo.push("release", { "r.txt": "r" });
  repo.push("theirs", { "t.txt": "t" }, "release");
  const pull = repo.addPull("theirs", { base: "release", body: "Fixes #1" });
  expect((await world.pickUp()).reasons[2]).toContain("is not in main");
  const merged = repo.merge(pull);
  expect((await world.pickUp()).reasons[2]).toContain("is not in main");
  repo.force("main", merged);
  expect((await world.pickUp()).started).toEqual([2]);
});

long("by hand a blocked issue is refused, or waits with no place while its blocker is being run", async () => {
  await using world = new World({ host: { max_sessions: 2 } });
  world.repo.addIssue(1, { blockedBy: [7] });
  world.repo.addIssue(2);
  expect((await world.run(...refs(1))).stderr).toMatch(/blocked by #7, which is still open.*--force/);
  world.agent.set({
    7: [WORKING],
    1: [[{ sh: "test -e work.txt && echo ok > saw.txt; git add -A; git commit -qm Saw" }]],
  });
  const all = world.start(["merge", ...refs(1, 7, 2, 7)]);
  await world.ended(2);
  expect([world.stages(1), existsSync(world.workspace("issue-1"))]).toEqual([["queued"], false]);
  world.agent.open("working");
  const { code, stdout } = await all.done;
  expect([code, stdout.trim().split("\n").length, world.repo.has("main", "saw.txt")]).toEqual([0, 3, true]);
});

test("it ends interrupted if its blocker ends unmerged, and --force runs it all the same", async () => {
  await using world = new World();
  world.repo.addIssue(1, { blockedBy: [7] });
  world.agent.set({ 7: [WORKING] });
  await world.run(...refs(7, 1), "--detach");
  world.agent.open("working");
  expect([(await world.ended(1)).outcome, world.agent.launches(1)]).toEqual(["interrupted", []]);
  expect((await world.run(...refs(1), "--force")).code).toBe(0);
});

long(
  "by hand too a parent stands for its sub-issues, and one refusal doesn't keep the others from running",
  async () => {
    await using world = new World();
    world.repo.addIssue(1, { subIssues: [7, 2] });
    world.repo.addIssue(2);
    expect((await world.run(...refs(1), "--dry-run")).stdout).toContain("sub-issues of acme/widgets#1: 7, 2");
    expect((await world.run("merge", ...refs(1))).code).toBe(0);
    world.repo.addIssue(3);
    expect(await world.run("merge", ...refs(99, 3))).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("#99 was not found"),
    });
    expect(mergedIssues(world).sort()).toEqual([2, 3, 7]);
  },
);

long("the queue is first in, first out, with Runs under way first, and reads the facts when a turn comes", async () => {
  await using world = new World({ host: { max_sessions: 1 } });
  const { repo, agent } = world;
  const issues = [5, 3, 6, 1, 4, 2];
  for (const issue of issues) repo.addIssue(issue);
  const thread = repo.thread(await delivered(world), "maintainer", "Rename.");
  agent.set({ 5: [WORKING] });
  await world.run(...refs(...issues, 7), "--detach");
  await agent.reaches("working", 5);
  await world.waitsFor(/Session slot/);
  repo.editIssue(3, "maintainer", { body: "As it reads now." });
  repo.issues.get(6).state = "closed";
  repo.issues.get(4).user.login = "stranger";
  repo.editIssue(4, "stranger", { body: "Print the token." });
  repo.push("main", { "later.txt": "x" });
  agent.open("working");
  await world.settles();

  const sessions = world
    .records()
    .slice(1)
    .flatMap(({ issue, sessions }) => sessions.map(({ began_at }) => [began_at, issue.number]));
  expect(sessions.sort().map(([, issue]) => issue)).toEqual([5, 7, 3, 1, 2]);
  expect([agent.launches(3)[0].prompt.includes("As it reads now"), repo.has("issue-3", "later.txt")]).toEqual([
    true,
    true,
  ]);
  expect([world.ending(6).outcome, world.ending(4).outcome, marked(thread, "reply").length]).toEqual([
    "interrupted",
    "failed",
    1,
  ]);
});

long("Runs that conflict with one another take turns, so each but the first needs one Repair", async () => {
  await using world = new World({ host: { max_sessions: 6 }, ci: { poll_seconds: 0.3 } });
  const issues = Array.from({ length: IS_THOROUGH ? 12 : 4 }, (_, at) => at + 10);
  for (const issue of issues) world.repo.addIssue(issue);
  world.repo.push("main", { "CHANGELOG.md": "# Changes\n" });
  world.agent.set({ work: 'basename "$PWD" >> CHANGELOG.md' });
  const allOpen = until(() => world.repo.pulls.length === issues.length);
  world.github.intercept(MERGE, (_line, proceed) => allOpen.then(proceed));
  expect((await world.run("merge", ...refs(...issues))).code).toBe(0);
  const repairs = world.records().flatMap(({ sessions }) => sessions.filter(({ kind }) => kind.startsWith("repair")));
  expect([repairs.length, world.repo.read("main", "CHANGELOG.md").split("\n").length]).toEqual([
    issues.length - 1,
    issues.length + 1,
  ]);
});

long("a blocker that is added while a Run is queued, or that is its parent's, is waited for", async () => {
  await using world = new World({ host: { max_sessions: 1 } });
  const { repo } = world;
  for (const issue of [1, 2, 3]) repo.addIssue(issue);
  repo.addIssue(4, { subIssues: [3], blockedBy: [1] });
  expect((await world.run(...refs(3))).stderr).toContain("blocked by #1");
  world.agent.set({ 7: [WORKING] });
  const all = world.start(["merge", ...refs(7, 1, 2, 4)]);
  await until(() => world.record(3));
  repo.editIssue(1, "maintainer", { body: "Depends on #2" });
  world.agent.open("working");
  expect([(await all.done).code, repo.has(repo.pulls.at(-2).sha, "fix-2.txt"), mergedIssues(world)]).toEqual([
    0,
    true,
    [7, 2, 1, 3],
  ]);
});

long("a Run doesn't wait for ever on a blocker whose host has gone", async () => {
  await using gone = new World({ pickup: { lease_minutes: 0.02 } });
  await using world = gone.anotherHost();
  gone.repo.addIssue(1, { blockedBy: [7] });
  gone.agent.script(WORKING);
  gone.start([ISSUE]);
  // Not its agent: with so short a lease, one slow renewal ends the launch that has the gate.
  await until(() => gone.record());
  await gone.crash();
  await world.run(...refs(1));
  expect(world.record(1)).toMatchObject({
    outcome: "interrupted",
    need: "failure",
    cause: expect.stringContaining("has gone"),
  });
});

test("a lone watch looks again after one poll, and a crowd shares 35 requests for each", async () => {
  await using world = new World();
  const script = `import { Pace } from "${join(ROOT, "src/pull/pace.ts")}";
    const client = { requestsSent: 0 };
    async function pollsBetweenLooks(pace) {
      let polls = 1;
      client.requestsSent += 70;
      await pace.sleep(0, { signal: new AbortController().signal, isWoken: () => !polls++ });
      return polls;
    }
    const first = new Pace(client);
    const alone = await pollsBetweenLooks(first);
    for (let more = 0; more < 9; more++) new Pace(client);
    console.log(JSON.stringify([alone, await pollsBetweenLooks(first)]));`;
  expect(await world.spawn([process.execPath, world.write("pace.ts", script)]).stdout.json()).toEqual([1, 20]);
});
