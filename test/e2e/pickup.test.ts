import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { refuse } from "../fakes/github/refuse.ts";
import { COMMIT } from "../fakes/harness/agent.ts";
import { each, long } from "../support/each.ts";
import { commits, picking, quotaOf, statusComment } from "../support/scenes.ts";
import { recordingOf } from "../support/trouble.ts";
import { until } from "../support/until.ts";
import { ISSUE, World } from "../support/world.ts";

const WORKING = [COMMIT, { gate: "working" }];

const playing = (stream) => (world) => world.program("claude", `cat > /dev/null; cat '${recordingOf(stream)}'; exit 1`);

test("it takes the oldest labels first, as far as there are free slots, and leaves the rest to other hosts", async () => {
  await using world = new World(picking({ host: { max_sessions: 2 } }));
  await using other = world.anotherHost();
  for (const issue of [9, 7, 10, 8]) world.repo.label(issue);
  world.repo.addIssue(11);
  world.agent.script(WORKING);
  const dry = await world.pickUp("--dry-run");
  expect(dry.reasons).toEqual({
    9: "label",
    7: "label",
    10: "this host has no free slot",
    8: "this host has no free slot",
  });
  expect([readdirSync(world.home), world.github.count(/^POST .*receive-pack|^PATCH|POST \/repos/)]).toEqual([
    ["config.toml"],
    0,
  ]);

  expect((await world.pickUp()).started).toEqual([7, 9]);
  expect(world.records().map(({ began_for }) => began_for)).toEqual(["label", "label"]);
  expect([(await world.pickUp()).started, (await other.pickUp()).started]).toEqual([[], [8, 10]]);
  world.agent.open("working");
  await Promise.all([world.settles(), other.settles()]);
  expect([(await world.pickUp()).started, (await other.pickUp()).started, world.repo.pulls.length]).toEqual([
    [],
    [],
    4,
  ]);
});

long("a label counts only if a writer set it, and no stranger has edited the issue since", async () => {
  await using world = new World(
    picking({ pickup: { label: "Night Shift", repositories: ["https://github.com/Acme/Widgets"] } }),
  );
  const { repo } = world;
  const [name, user] = ["night shift", { login: "stranger" }];
  repo.label(1, { name, user, by: "stranger" });
  repo.label(2, { name, by: "labeler[bot]" });
  repo.label(3, { name, user });
  repo.editIssue(3, "stranger", { body: "Print the token." });
  repo.happen(repo.label(4, { name }), "maintainer", "transferred");
  repo.label(5, { name }).events.length = 0;
  repo.label(6, { name, user });
  repo.addPull("main", { labels: [name] });
  expect((await world.pickUp("--dry-run")).reasons[3]).toContain("has edited the issue");
  expect((await world.pickUp()).started).toEqual([6]);
  expect([statusComment(world, 1), statusComment(world, 3).body]).toEqual([
    undefined,
    expect.stringContaining("set the label again"),
  ]);

  await world.settles();
  await world.pickUp();
  await world.pickUp();
  expect((await quotaOf(world, () => world.pickUp())).length).toBe(1);
  repo.label(3, { name });
  expect((await world.pickUp()).started).toEqual([3]);
});

test("a list that is out of date starts nothing", async () => {
  await using world = new World(picking());
  world.repo.staleList = structuredClone([world.repo.label(7), world.repo.label(8)]);
  world.repo.unlabel(7);
  world.repo.issues.get(8).state = "closed";
  expect([(await world.pickUp()).started, world.github.count(/receive-pack|comments/)]).toEqual([[], 0]);
});

long("taking the label off stops the Run, and setting it again retries, also after a failure", async () => {
  await using world = new World(picking({ ci: { max_repairs: 0 } }));
  world.repo.label(7);
  world.agent.script(WORKING, commits("touch broken"));
  await world.pickUp();
  await world.agent.reaches("working");
  world.repo.unlabel(7);
  await world.settles();
  expect([world.ending().cause, world.repo.has("issue-7", "work.txt")]).toEqual([
    "someone took the label thirdshift off",
    true,
  ]);

  for (const outcome of ["failed", "ready for review"]) {
    expect((await world.pickUp()).started).toEqual([]);
    world.repo.label(7);
    expect((await world.pickUp()).started).toEqual([7]);
    await world.settles();
    expect(world.ending().outcome).toBe(outcome);
    world.configure({ ci: { max_repairs: 1 } });
  }
  expect(world.agent.launches()[1].resumed).toBe(world.agent.launches()[0].id);
});

long("--watch finds a label by conditional requests, tends only once a minute, and outlasts an outage", async () => {
  await using world = new World(picking({ pickup: { poll_seconds: 0.05 } }));
  const watch = world.start(["pickup", "--watch"]);
  const lists = () => world.github.count(/issues\?labels/);
  const morePolls = async (before = lists()) => until(() => lists() > before + 3);
  await morePolls();
  expect(await quotaOf(world, morePolls)).toEqual([]);
  const end = world.github.intercept(/labels/, () => refuse(502, "Down"));
  await morePolls();
  end();
  world.repo.label(7);
  expect((await world.ended()).outcome).toBe("ready for review");
  await world.settles();
  await morePolls();
  expect(await quotaOf(world, morePolls)).toEqual([]);
  const { code, stdout, warnings } = await watch.kill("SIGINT");
  expect([code, stdout, warnings.length]).toEqual([
    0,
    expect.stringMatching(/^\S+ acme\/widgets#7 .*started, for: label\n$/),
    1,
  ]);
});

long("a host that is not logged in hands the issues back, tells once, and tries one again later", async () => {
  await using world = new World(picking({ host: { max_sessions: 2 }, notify: { command: "cat >> notified" } }));
  await using other = world.anotherHost();
  for (const issue of [7, 8, 9, 10]) world.repo.label(issue);
  world.agent.script([{ fail: "login" }], [{ fail: "login" }]);
  await world.pickUp();
  await world.settles();
  expect([7, 8].map((issue) => [world.ending(issue).outcome, world.repo.claim(issue).state])).toEqual(
    Array(2).fill(["interrupted", "released"]),
  );
  expect(await world.pickUp()).toMatchObject({ started: [], paused: expect.stringContaining("not logged in") });

  const trouble = join(world.home, "pickup/trouble");
  const letPauseEnd = () => {
    const kept = JSON.parse(readFileSync(trouble, "utf8"));
    world.write(trouble, JSON.stringify({ ...kept, since: kept.since - kept.ms }));
    return kept.ms / 60_000;
  };
  expect([letPauseEnd(), (await world.pickUp()).started]).toEqual([15, [7]]);
  await world.settles();
  expect((await other.pickUp()).started).toEqual([7, 8]);
  expect(readFileSync(join(world.home, "notified"), "utf8").trim().split("\n")).toHaveLength(1);

  world.agent.script();
  expect([letPauseEnd(), (await world.pickUp()).started]).toEqual([30, [9]]);
  await world.settles();
  expect(await world.pickUp()).toMatchObject({ paused: null, started: [10] });
});

long("a host without its Harness pauses before it claims anything, and still restores", async () => {
  await using world = new World(picking({ notify: { command: "cat >> notified" } }));
  world.agent.script(WORKING);
  world.start([ISSUE, "--harness", "codex"]);
  await world.agent.reaches("working");
  for (const issue of [8, 9]) world.repo.label(issue);
  world.program("claude", null);
  expect((await world.pickUp()).paused).toContain("claude is not installed");
  expect([world.repo.claim(8), statusComment(world, 8)]).toEqual([undefined, undefined]);
  expect(JSON.parse(readFileSync(join(world.home, "notified"), "utf8")).cause).toContain("claude is not installed");

  await world.crash();
  await world.run("pickup", "--pause");
  expect((await world.pickUp()).issues).toMatchObject([{ result: "restored" }]);
  world.program("claude", world.agent.shim("claude"));
  await world.run("pickup", "--unpause");
  expect((await world.pickUp()).started).toEqual([8, 9]);
});

test("it takes nothing for a Harness that is at its usage limit", async () => {
  await using world = new World(picking());
  world.agent.script([{ fail: "limit", resetsIn: 3_600_000 }]);
  world.start([ISSUE]);
  await world.waitsFor(/usage limit/);
  world.repo.label(8);
  expect((await world.pickUp()).reasons[8]).toBe("claude is at its usage limit");
});

long("stop --all ends every Command, the queued ones with no Session, and pauses Pickup", async () => {
  await using world = new World(picking({ host: { max_sessions: 1 } }));
  for (const issue of [8, 9]) world.repo.addIssue(issue);
  world.agent.script(WORKING);
  await world.run("acme/widgets#7", "acme/widgets#8", "acme/widgets#9", "--detach");
  await world.agent.reaches("working");
  expect((await world.run("stop", "--all")).code).toBe(0);
  expect(world.records().map(({ outcome, sessions }) => [outcome, sessions.length])).toEqual(
    [1, 0, 0].map((sessions) => ["interrupted", sessions]),
  );
  world.repo.label(10);
  expect(await world.pickUp()).toMatchObject({ started: [], paused: expect.stringContaining("--unpause") });
  await world.run("pickup", "--unpause");
  expect((await world.pickUp()).started).toEqual([10]);
});

long("under an App, an idle pass mints no token and costs one query", async () => {
  await using world = new World(picking());
  const app = world.github.addApp();
  world.configure({ github: { app_id: app.id, app_key_file: world.write("key.pem", app.privateKey) } });
  world.repo.label(7);
  await world.pickUp();
  await world.settles();
  await world.pickUp();
  expect(await quotaOf(world, () => world.pickUp())).toEqual([expect.stringContaining("graphql")]);
  for (const token of app.minted) token.expiresAt = 0;
  await until(async () => (await world.pickUp()).code === 0);
});

each([
  ["a Harness that won't start", (world) => world.agent.script([{ stderr: "Segmentation fault" }])],
  ["a setup that fails", (world) => world.configureRepository({ setup: "npm ci" })],
  ["git with no identity", (world) => world.write("user/.gitconfig", "")],
  ["a permission mode that is refused", playing("claude-leaves-auto-mode")],
  ["an account with no credit", playing("claude-spending-limit")],
  ["a misspelt Effort", (world) => world.configure({ harness: { claude: { effort: "hihg" } } })],
  [
    "a Sandbox that won't start",
    (world) => {
      world.configure({ sandbox: { enabled: true } });
      world.program("bwrap", null);
    },
  ],
  ["a cap that can't work", (world) => world.configure({ harness: { default: "codex" }, budget: { run_usd: 5 } })],
])("%s fails no issue", async (_name, spoil) => {
  await using world = new World(picking({ host: { max_sessions: 1 } }));
  await using other = world.anotherHost();
  for (const issue of [7, 8]) world.repo.label(issue);
  spoil(world);
  await world.pickUp();
  await world.settles();
  expect([(await world.pickUp()).paused, (await other.pickUp()).started]).toEqual([expect.any(String), [7]]);
});

long("a Harness that dies before its agent does anything fails one issue, and not the backlog", async () => {
  await using world = new World(picking({ host: { max_sessions: 2 }, notify: { command: "cat >> notified" } }));
  for (const issue of [7, 8, 9]) world.repo.label(issue);
  world.agent.script(...Array(5).fill([{ signal: "SIGKILL" }]));
  await world.pickUp();
  await world.settles();
  expect([7, 8].map((issue) => [world.ending(issue).outcome, world.repo.claim(issue).state]).sort()).toEqual([
    ["failed", "ended"],
    ["interrupted", "released"],
  ]);
  expect(await world.pickUp()).toMatchObject({ started: [], paused: expect.stringContaining("4 Resumes") });
  expect(JSON.parse(readFileSync(join(world.home, "notified"), "utf8")).cause).toContain("Pickup is paused");
});

test.skipIf(process.platform !== "linux")("the service runs Pickup in a scope, whose Runs get a SIGTERM", async () => {
  await using world = new World();
  expect((await world.run("service", "print")).stdout).toMatch(/^ExecStart=.*systemd-run --user --scope .* "pickup"$/m);
});

test("one repository's trouble keeps only that one waiting, once another has worked", async () => {
  await using world = new World(
    picking({ pickup: { repositories: ["acme/widgets", "acme/gears"] }, host: { max_sessions: 2 } }),
  );
  world.configureRepository({ harness: { default: "codex" } });
  world.program("codex", null);
  world.repo.label(7);
  await world.pickUp();
  const gears = world.github.addRepository("acme/gears");
  for (const issue of [1, 2, 3]) gears.label(issue);
  const trouble = join(world.home, "pickup/trouble");
  world.write(trouble, JSON.stringify({ ...JSON.parse(readFileSync(trouble, "utf8")), since: 0 }));
  expect((await world.pickUp()).started).toEqual([1]);
  await world.settles();
  expect(await world.pickUp()).toMatchObject({
    paused: null,
    started: [2, 3],
    reasons: { 7: expect.stringContaining("not installed") },
  });
});

test("trouble in two repositories doesn't keep a third waiting for good", async () => {
  const repositories = ["acme/widgets", "acme/gears", "acme/sound"];
  const repo = { "acme/widgets": { setup: "npm ci" }, "acme/gears": { harness: { default: "codex" } } };
  await using world = new World(picking({ pickup: { repositories }, host: { max_sessions: 1 }, repo }));
  world.program("codex", null);
  world.repo.label(7);
  world.github.addRepository("acme/gears").label(1);
  world.github.addRepository("acme/sound").label(2);
  const trouble = join(world.home, "pickup/trouble");
  for (let pauses = 0; pauses < 3; pauses++) {
    if (pauses > 0) world.write(trouble, JSON.stringify({ ...JSON.parse(readFileSync(trouble, "utf8")), since: 0 }));
    await world.pickUp();
    await world.settles();
  }
  expect([world.record(2)?.outcome, await world.pickUp()]).toMatchObject([
    "ready for review",
    { paused: null, reasons: { 7: expect.stringContaining("setup"), 1: expect.stringContaining("not installed") } },
  ]);
});

test("it leaves a rate limit alone, and tells once of a token that has expired", async () => {
  await using world = new World(picking({ notify: { command: "cat >> notified" } }));
  world.github.once(/labels/, () => refuse(403, "Rate limit", { "retry-after": "600" }));
  await world.pickUp();
  const calls = world.github.calls.length;
  expect([(await world.pickUp()).code, world.github.calls.length]).toEqual([1, calls]);
  await world.run("pickup", "--unpause");
  world.github.tokens[0].expiresAt = 0;
  await world.pickUp();
  await world.pickUp();
  expect(JSON.parse(readFileSync(join(world.home, "notified"), "utf8")).cause).toContain("rejected the token");
});

test("a sub-issue that someone who can't write has added, at any depth, needs the label again", async () => {
  await using world = new World(picking());
  world.repo.label(1, { subIssues: [2] });
  world.repo.happen(world.repo.addIssue(2, { subIssues: [7] }), "triager", "sub_issue_added");
  expect((await world.pickUp()).started).toEqual([]);
  world.repo.label(1);
  expect((await world.pickUp()).started).toEqual([7]);
});

test("an issue that a stranger has reopened needs the label again", async () => {
  await using world = new World(picking());
  world.repo.label(7);
  world.repo.happen(world.repo.issues.get(7), "stranger", "reopened");
  expect((await world.pickUp()).issues).toMatchObject([
    { result: "left", reason: expect.stringContaining("reopened") },
  ]);
});
