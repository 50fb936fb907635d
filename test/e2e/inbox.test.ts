import { expect, test } from "bun:test";
import { readdirSync, rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { COMMIT } from "../fakes/harness/agent.ts";
import { each, long } from "../support/each.ts";
import { joinFleet } from "../support/fleet.ts";
import { livelyNight } from "../support/night.ts";
import { DEAD, ENDED, plant } from "../support/records.ts";
import { asks, commits, delivered, quotaOf } from "../support/scenes.ts";
import { until } from "../support/until.ts";
import { IS_THOROUGH, ISSUE, PULL, World } from "../support/world.ts";

const WORKING = [COMMIT, { gate: "working" }];
const inboxOf = async (world, ...flags) => JSON.parse((await world.run("inbox", "--json", ...flags)).stdout);
const needsOf = async (world, ...flags) =>
  (await inboxOf(world, ...flags)).items.map(({ need, issue }) => `${need} ${issue.number}`);

test("it lists what needs a person, most urgent first and once for each issue, under the totals", async () => {
  await using world = new World({ ci: { max_repairs: 0 } });
  for (const issue of [1, 2, 3, 4, 5, 6]) world.repo.addIssue(issue, { title: "Title \x1b[2J" });
  world.agent.set({ 1: [WORKING], 2: [commits("touch broken")], 4: [asks("KB or \x1b[31mKiB?")], 6: [WORKING] });
  await world.run("acme/widgets#1", "acme/widgets#6", "--detach");
  await world.run("acme/widgets#2", "acme/widgets#3", "acme/widgets#4");
  await Promise.all([world.run("acme/widgets#3"), world.run("merge", "acme/widgets#5", "--harness", "codex")]);
  await Promise.all([world.agent.reaches("working", 1), world.agent.reaches("working", 6)]);
  await until(() => world.record(1).sessions[0].unreported_cost);
  await Promise.all([world.crash("SIGKILL", 1), world.run("stop", "6")]);

  const { items, totals, version } = await inboxOf(world);
  expect([version, totals]).toMatchObject([
    1,
    { merged: 1, questions: 1, reviews: 1, failures: 1, cost_usd: 0.75, runs_of_unknown_cost: 3 },
  ]);
  expect(items).toMatchObject([
    {
      need: "answer",
      id: world.record(4).id,
      text: "KB or KiB?",
      next_step: expect.stringContaining("thirdshift tell"),
    },
    { need: "review", id: world.record(3).id, repository: "acme/widgets", pull_request: world.record(3).pull_request },
    {
      need: "failure",
      issue: world.record(2).issue,
      text: expect.stringMatching(/^CI is red.*: remove the file named broken$/),
    },
    { need: "restore", text: "died at implement", next_step: `thirdshift restore ${world.record(1).id}` },
  ]);
  const { stdout } = await world.run("inbox");
  expect(stdout).toMatch(
    /^Since yesterday \d\d:\d\d: 1 merged · 1 question · 1 to review · 1 failed · \$0.75, and 3 Runs of unknown cost\n/,
  );
  expect(stdout).toMatch(/^answer +acme\/widgets#4 +KB or KiB\?\n +https:.*issues\/4\n +thirdshift tell/m);
  expect(stdout).toMatch(/^review +acme\/widgets#3 +ready for review\n +Review https:.*pull\/\d+$/m);
  expect(stdout).toMatch(/^failure +acme\/widgets#2 +CI is red.*\n +thirdshift https:.*issues\/2$/m);
  expect((await inboxOf(world, "--since", "0s")).totals).toMatchObject({ merged: 0, questions: 0, cost_usd: 0 });
});

long(
  "an item leaves when a Run takes it up, or a person merges or closes it, and status points to the rest",
  async () => {
    await using world = new World();
    const hint = async () => (await world.run("status")).stdout.includes("thirdshift inbox");
    world.repo.addIssue(8);
    world.agent.set({ 8: [asks("Which?"), [{ gate: "answering" }, ...asks("And then?")]] });
    expect(await hint()).toBe(false);
    await world.run("acme/widgets#8");
    expect(await quotaOf(world, async () => expect(await hint()).toBe(true))).toEqual([]);
    await world.run("tell", "8", "That one.");
    expect([await needsOf(world), await hint()]).toEqual([[], false]);
    world.agent.open("answering");
    await world.settles();
    const pull = await delivered(world);
    expect(await needsOf(world)).toEqual(["answer 8", "review 7"]);

    pull.state = "closed";
    expect(await needsOf(world)).toEqual(["answer 8"]);
    pull.state = "open";
    expect((await world.run("show", "7")).stdout).toMatch(/^Issue branch +issue-7$/m);
    world.repo.merge(pull);
    world.repo.issues.get(8).state = "closed";
    expect([await needsOf(world), await hint()]).toEqual([[], false]);
    world.repo.issues.get(8).state = "open";
    expect([await needsOf(world), await hint()]).toEqual([["answer 8"], true]);
  },
);

long(
  "a question leaves once a writer has answered on GitHub, and is only read again when something has changed",
  async () => {
    await using laptop = new World();
    await using world = laptop.anotherHost();
    joinFleet(laptop, { one: world });
    const { repo } = world;
    for (const issue of [8, 9]) repo.addIssue(issue);
    world.agent.set({ 7: [[COMMIT, ...asks("Which?")]], 8: [asks("Which?")], 9: [asks("Which?")] });
    await world.run("merge", ISSUE, "acme/widgets#8", "acme/widgets#9");
    // On a busy machine one look may run out of time. The next goes on from there.
    const catchUp = () => until(async () => (await inboxOf(world)).unchecked.length === 0);
    repo.comment(repo.issues.get(8), "stranger", "Mine.");
    await catchUp();
    expect((await needsOf(world)).sort()).toEqual(["answer 7", "answer 8", "answer 9"]);
    expect(await quotaOf(world, () => needsOf(world))).toEqual(Array(2).fill(expect.stringContaining("graphql")));

    repo.thread(repo.pulls[0], "maintainer", "This one.");
    repo.comment(repo.issues.get(8), "maintainer", "That one.");
    repo.editIssue(9, "maintainer", { body: "The other." });
    await catchUp();
    const { items, answered } = await inboxOf(laptop, "--fleet");
    expect([items, answered.map(({ host }) => host)]).toEqual([[], ["one", "one", "one"]]);

    repo.issues.get(8).comments.pop();
    await catchUp();
    expect(await needsOf(world)).toEqual(["answer 8"]);
    world.github.stop();
    expect((await world.run("inbox")).stdout).toMatch(/#7 has its answer.*\n +thirdshift \S+issues\/7 --merge\n/);
  },
);

test("an issue that GitHub withholds is not taken for a closed one", async () => {
  await using world = new World();
  world.agent.script(asks("Which?\n\n1. KB\n2. KiB"));
  await world.run(ISSUE);
  const errors = [{ type: "FORBIDDEN", path: ["repository", "issue7"], message: "Resource not accessible" }];
  world.github.intercept(/graphql/, () => Response.json({ data: { repository: { issue7: null } }, errors }));
  expect(await inboxOf(world)).toMatchObject({
    items: [{ text: "Which? 1. KB 2. KiB", question: "Which?\n\n1. KB\n2. KiB" }],
    unchecked: [{ reason: "the token may not read acme/widgets#7" }],
  });
});

test("a Command that died long ago is listed, but is no part of the totals", async () => {
  await using world = new World();
  const at = "2020-01-01T00:00:00.000Z";
  const usage = { input_tokens: 1, cached_tokens: 0, output_tokens: 1, cost_usd: 40 };
  const session = { kind: "implement", log: "", began_at: at, conversation: null, model: null, resumes: 0, usage };
  const stages = [{ name: "implement", began_at: at, session_log: null }];
  plant(world.home, 7, { ...DEAD, started_at: at, stages, sessions: [{ ...session, active_seconds: 1 }] });
  expect(await inboxOf(world)).toMatchObject({ items: [{ need: "restore" }], totals: { cost_usd: 0 } });
  expect((await world.run("status")).stdout).toContain("thirdshift inbox");
  expect((await inboxOf(world, "--since", "2019-01-01")).totals.cost_usd).toBe(40);
});

each([
  ["hangs", (world) => world.github.intercept(/./, () => new Promise(() => {})), "no answer within 2.2 s"],
  ["is down", (world) => world.github.stop(), "can't be reached"],
  ["has no token here", (world) => Object.assign(world.env, { GH_TOKEN: undefined }), "token"],
])("when GitHub %s it answers from the host, and says so", async (_name, spoil, reason) => {
  await using world = new World();
  await delivered(world);
  spoil(world);
  expect(await world.run("inbox")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(new RegExp(`^review .*#7.*GitHub could not be asked.*${reason}`, "ms")),
  });
});

long("the index of ended Commands is made again from the records, whatever has happened to it", async () => {
  await using world = new World();
  await delivered(world);
  const index = join(world.logs, "../ended");
  const eachList = (spoil) => () =>
    readdirSync(index)
      .filter((name) => name.includes("-"))
      .forEach((name) => void spoil(join(index, name)));
  const answers = async () => [
    (await world.run("show", PULL)).code,
    (await world.run("show", "7")).code,
    (await world.status("--all", "--limit", "1")).commands[0]?.issue.number,
    await needsOf(world),
  ];
  for (const spoil of [
    () => rmSync(index, { recursive: true }),
    () => rmSync(join(index, "awaiting"), { recursive: true }),
    () => world.write(join(index, "awaiting/7"), ""),
    () => rmSync(join(index, "awaiting/7")),
    eachList((path) => rmSync(path)),
    eachList((path) => world.write(path, "")),
    eachList((path) => world.write(path, "\0\0\0\n")),
  ]) {
    spoil();
    expect(await answers()).toEqual([0, 0, 7, ["review 7"]]);
  }
  const newer = plant(world.home, 7, { ...ENDED, started_at: "2099-01-01T00:00:00.000Z" });
  expect([(await world.run("show", "7")).stdout, await needsOf(world)]).toEqual([
    expect.stringContaining("7-2099"),
    [],
  ]);
  rmSync(newer.path);
  expect(await answers()).toEqual([0, 0, 7, ["review 7"]]);
});

long("a Run that ends hides neither records that were copied in nor a list that was cut off", async () => {
  await using world = new World();
  const listed = async () => (await world.status("--all", "--limit", "9")).commands.map(({ issue }) => issue.number);
  const runs = (number) => world.run(`acme/widgets#${world.repo.addIssue(number).number}`);
  await runs(1);
  expect(await listed()).toEqual([1]);
  plant(world.home, 2, { outcome: "merged", ended_at: "2027-01-02T04:00:00Z" });
  await runs(3);
  expect((await listed()).sort()).toEqual([1, 2, 3]);
  const index = join(world.logs, "../ended");
  for (const name of readdirSync(index).filter((one) => one.startsWith("started"))) truncateSync(join(index, name), 10);
  await runs(4);
  expect((await listed()).sort()).toEqual([1, 2, 3, 4]);
});

test("readers that find the index gone at the same time all get the right answer", async () => {
  await using world = new World();
  for (let issue = 1; issue <= 300; issue++) plant(world.home, issue, ENDED);
  for (let round = 0; round < 4; round++) {
    rmSync(join(world.logs, "../ended"), { recursive: true, force: true });
    const results = await Promise.all(["1", "150", "299", "300"].map((issue) => world.run("show", issue)));
    expect(results.map(({ stderr }) => stderr)).toEqual(["", "", "", ""]);
  }
});

test("a Command that a driver of 0.1.0 ends, beside a Run of today, is found", async () => {
  await using world = new World();
  world.agent.script([{ gate: "working" }, COMMIT]);
  const { id } = plant(world.home, 8, DEAD);
  await world.run(ISSUE, "--detach");
  await Promise.all([world.agent.reaches("working"), world.run("inbox")]);
  plant(world.home, 8, ENDED);
  rmSync(join(world.logs, "../open", id));
  world.agent.open("working");
  await world.run("wait", ISSUE);
  expect((await world.run("show", "8")).stdout).toContain(id);
});

long("one fleet: the Inbox has each issue once, and every command finds a ref's host", async () => {
  await using laptop = new World();
  await using one = laptop.anotherHost();
  await using two = laptop.anotherHost();
  joinFleet(laptop, { one, two });
  laptop.repo.addIssue(8);
  one.agent.set({ 7: [[{ fail: "model" }]], 8: [asks("Which?"), WORKING, [{ gate: "again" }], [{ gate: "again" }]] });
  await one.run(ISSUE, "acme/widgets#8");
  await two.run("merge", ISSUE);
  laptop.repo.issues.get(7).state = "open";
  expect([await needsOf(one), await needsOf(laptop, "--fleet")]).toEqual([["answer 8", "failure 7"], ["answer 8"]]);
  expect((await inboxOf(laptop, "--fleet")).totals.merged).toBe(1);

  expect(JSON.parse((await laptop.run("show", ISSUE, "--json")).stdout).id).toBe(two.record().id);
  expect((await laptop.run("show", "7", "--host", "one")).stdout).toContain(one.record().id);
  expect(await laptop.run("wait", PULL)).toMatchObject({ code: 0, stdout: `${PULL}\n` });
  expect((await laptop.run("show", "8")).stdout).toContain(`Next\nthirdshift tell --host one ${one.record(8).id} "`);
  expect((await laptop.run("inbox")).stdout).toEndWith("For the fleet: thirdshift inbox --fleet\n");
  const message = `it's "$(touch pwned)" \`id\`; --host two\n-x`;
  expect((await laptop.run("tell", "8", message)).code).toBe(0);
  await one.agent.reaches("working", 8);
  expect(one.agent.launches(8)[1].prompt).toContain(message);
  expect((await laptop.run("logs", "8", "--session")).stdout).toContain("git commit");
  await one.crash("SIGKILL", 8);
  expect(JSON.parse((await laptop.run("restore", "--fleet", "--json")).stdout).commands).toMatchObject([
    { result: "restored", host: "one" },
  ]);
  await until(() => one.agent.launches(8).length === 3);
  await one.agent.reaches("again", 8);
  let seen = "";
  const terminal = { cols: 100, rows: 30, data: (_terminal, bytes) => (seen += Buffer.from(bytes)) };
  const person = laptop.spawn([laptop.binary, "attach", "8"], { terminal, stderr: undefined });
  await until(() => seen.includes("interface is open"));
  expect(one.stages(8).at(-1)).toBe("attached");
  person.terminal.close();
  await until(() => one.agent.launches(8).length === 4);
  expect([(await laptop.run("stop", "8")).code, one.ending(8).outcome]).toEqual([0, "interrupted"]);
  expect([(await laptop.run("wait", "7", "8")).code, await Bun.file(join(laptop.dir, "ssh-calls")).text()]).toEqual([
    1,
    expect.not.stringContaining("pwned"),
  ]);

  laptop.configure({ fleet: { hosts: ["one", "down"] } });
  one.configure({ fleet: { hosts: ["never-asked"] } });
  expect((await laptop.run("show", "99")).stderr).toMatch(
    /no Command for 99 on this host, one, down. down: .*No route to host\n$/,
  );
  expect(await laptop.run("inbox", "--fleet")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("down is unreachable"),
  });
});

test("a command that acts goes to the host that has the issue now, and never guesses at a number", async () => {
  await using old = new World();
  await using now = old.anotherHost();
  await using other = old.anotherHost();
  old.agent.script(asks("Which?"));
  await old.run(ISSUE);
  old.repo.comment(old.repo.issues.get(7), "maintainer", "That one.");
  now.agent.script(WORKING);
  // Hosts compare older Runs by their ids, which tell the time only to the second.
  await until(() => Date.now() > Date.parse(old.record().started_at) + 1000);
  await now.run(ISSUE, "--continue", "--detach");
  await now.agent.reaches("working");

  joinFleet(other, { now, old });
  for (const repository of ["acme/bytes", "acme/gears"]) plant(old.home, 7, { ...ENDED, repository });
  for (const command of ["show", "stop"]) {
    expect((await other.run(command, "7")).stderr).toStartWith(
      "thirdshift: old: 7 is an issue of several repositories",
    );
  }
  other.configure({ fleet: { hosts: ["now", "down"] } });
  expect((await other.run("stop", "7")).stderr).toContain("Name it in full: acme/widgets#7");
  expect(now.record().outcome).toBe(null);

  joinFleet(old, { now, twice: now });
  expect([(await old.run("stop", ISSUE)).code, now.ending().outcome]).toEqual([0, "interrupted"]);
  expect((await old.run("show", ISSUE, "--host", "now")).stdout).toMatch(/^ssh now '.* thirdshift https.* --detach'$/m);
  expect((await inboxOf(old, "--fleet")).totals).toMatchObject({ runs_of_unknown_cost: 1 });
  other.configure({ fleet: { hosts: ["now", "old"] } });
  expect(await needsOf(other, "--fleet", "--since", "0s")).toEqual([]);
});

test("show has totals and what each Repair was for, and no branch that is gone", async () => {
  await using world = new World();
  world.agent.script(commits("touch broken fixed"));
  await world.run("merge", ISSUE);
  const { stdout } = await world.run("show", "acme/widgets#1000");
  expect(stdout).toMatch(/^Total .* · 2 Sessions · 200 tokens in, 40 out · \$0.50$.*^repair-1 +for red CI \(test\)$/ms);
  expect(stdout).not.toContain("Issue branch");
  const [whole, tail] = await Promise.all(
    [[], ["--tail", "0.2"]].map(async (flags) => (await world.run("logs", "7", ...flags)).stdout),
  );
  expect([whole.endsWith(`\n${tail}`), tail.length > 50 && tail.length <= 200]).toEqual([true, true]);
  expect((await world.run("logs", "7", "--tail", "0.003")).stdout).toBe(`${whole.split("\n").at(-2)}\n`);
});

test.if(IS_THOROUGH)("the demo's night has something of each kind", async () => {
  await using hosts = new AsyncDisposableStack();
  const { items } = await inboxOf(await livelyNight(hosts), "--fleet");
  expect([...new Set(items.map(({ need }) => need))].slice(0, 3)).toEqual(["answer", "review", "failure"]);
});
