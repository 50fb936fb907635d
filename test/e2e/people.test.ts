// What a person did wins.
import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { refuse } from "../fakes/github/refuse.ts";
import { COMMIT } from "../fakes/harness/agent.ts";
import { each, long } from "../support/each.ts";
import { git } from "../support/git.ts";
import { atFirstPoll, carryOn, commits, justBefore, MERGE, PULL_GRAPHQL, polls } from "../support/scenes.ts";
import { isRunning, until } from "../support/until.ts";
import { ISSUE, World } from "../support/world.ts";

const WORKING = [COMMIT, { gate: "working" }];
const BREAK = commits("touch broken work.txt");
const drop = (world) => Object.assign(world.repo.issues.get(7), { state: "closed", state_reason: "not_planned" });

/** Starts a merging Run, has a person step in while its agent is at the gate, and waits for its end. */
async function meanwhile(world, stepIn, ...launches) {
  // As if the repository were public.
  world.share(world.repo.gitDir);
  world.agent.script(...(launches.length > 0 ? launches : [WORKING]));
  const run = world.start(["merge", ISSUE]);
  await world.agent.reaches("working");
  await stepIn(world.repo, world.repo.pulls[0]);
  world.agent.open("working");
  return run.done;
}

each([
  ["works", WORKING, (world) => world.agent.reaches("working").then(() => drop(world))],
  [
    "waits out a usage limit",
    [COMMIT, { fail: "limit", resetsIn: 3_600_000 }],
    (world) => world.waitsFor(/limit/).then(() => drop(world)),
  ],
  [
    "is dead",
    WORKING,
    async (world) => {
      await world.agent.reaches("working");
      await world.crash();
      drop(world);
      await world.run("restore");
    },
  ],
])(
  "an issue that is closed while the Run %s interrupts it, with the work kept on the host",
  async (_name, steps, close) => {
    await using world = new World();
    world.agent.script(steps);
    world.start(["merge", ISSUE]);
    await close(world);
    await world.ended();
    expect(world.ending()).toMatchObject({ outcome: "interrupted", cause: "someone closed the issue as not planned" });
    expect([world.repo.tip("issue-7"), existsSync(join(world.workspace(), "work.txt"))]).toEqual([undefined, true]);
    expect([world.agent.launches().length, world.agent.processes()]).toEqual([1, []]);
  },
);

each([
  ["closed", drop],
  ["deleted", (world) => world.github.intercept(/issues\/7$/, () => refuse(410, "This issue was deleted"))],
  ["moved", (world) => (world.repo.issues.get(7).html_url = "https://github.com/acme/gears/issues/7")],
])("an issue that is %s at the last moment is not merged", async (how, happen) => {
  await using world = new World({ ci: { poll_seconds: 60 } });
  justBefore(world, PULL_GRAPHQL, () => happen(world));
  await world.run("merge", ISSUE);
  expect([world.ending().cause, world.repo.merges, world.repo.pulls[0].draft]).toEqual([
    expect.stringContaining(how),
    [],
    true,
  ]);
});

test("an issue that is closed just before its Session or its push gets neither", async () => {
  await using world = new World({ ci: { poll_seconds: 60 } });
  await meanwhile(world, () => drop(world));
  expect([world.ending().outcome, world.repo.tip("issue-7")]).toEqual(["interrupted", undefined]);
});

long("a rewritten issue holds the merge, until its conversation has been given the change", async () => {
  await using world = new World();
  await meanwhile(world, (repo) => (repo.issues.get(7).body = "Never retry."), WORKING, [
    COMMIT,
    { say: "No more retries." },
  ]);
  expect(world.ending().holds).toEqual(["edited issue"]);
  world.repo.review(world.repo.pulls[0], "maintainer", "APPROVED");
  expect((await carryOn(world)).code).toBe(0);
  const [first, second] = world.agent.launches();
  expect(second).toMatchObject({ resumed: first.id, prompt: expect.stringContaining("Never retry.") });
  expect(world.repo.pulls[0].body).toContain("No more retries.");
});

test("a ticked box, other line ends or a comment is no rewrite", async () => {
  await using world = new World();
  const issue = world.repo.addIssue(7, { body: "To do:\n- [ ] retry" });
  await meanwhile(world, () =>
    Object.assign(issue, { body: "To do:\r\n- [x] retry\r\n", comments: [{ by: "maintainer", body: "Nice." }] }),
  );
  expect(world.ending().outcome).toBe("merged");
});

each([
  ["do-not-merge", "pull request", true],
  ["Do Not Merge/Hold", "issue", true],
  ["⛔ WIP", "pull request", true],
  [":no_entry: do not merge", "issue", true],
  ["holding-pattern", "pull request", false],
  ["area/hold", "issue", false],
  [":wip:", "pull request", true],
])("the label %s on the %s: held %p, until it is taken off", async (label, where, isHeld) => {
  await using world = new World();
  const labelled = () => (where === "issue" ? world.repo.issues.get(7) : world.repo.pulls[0]);
  atFirstPoll(world, () => labelled().labels.push(label));
  await world.run("merge", ISSUE);
  expect(world.ending().holds).toEqual(isHeld ? ["label"] : []);
  labelled().labels = [];
  if (isHeld) await carryOn(world);
  expect(world.repo.merges).toHaveLength(1);
});

each([
  ["takes Closes out", (body) => body.replace("Closes #7", "See #7")],
  ["replaces all of it", () => "My own words."],
])("if a person %s of the body, the issue stays open, and a Repair only adds to it", async (_name, edit) => {
  await using world = new World();
  const repair = [
    { gate: "working" },
    ...commits("rm broken"),
    { handover: { result: "done", title: "Ours", description: "New." } },
  ];
  await meanwhile(
    world,
    (_repo, pull) => Object.assign(pull, { title: "Theirs", body: edit(pull.body) }),
    BREAK,
    repair,
  );
  const [pull] = world.repo.pulls;
  expect([pull.merged, pull.title, world.repo.issues.get(7).state]).toEqual([true, "Theirs", "open"]);
  expect(pull.body).toMatch(/(See #7|My own words)[\s\S]*Repair of test/);
});

each(["<!-- Closes #7 -->", "~~Closes #7~~", "`Closes #7`"])(
  "nor does %s close it, by way of the squash commit or afterwards",
  async (line) => {
    await using world = new World({ merge: { method: "squash" } });
    world.repo.push("release", { old: "x" });
    atFirstPoll(world, (pull) => (pull.body = pull.body.replace("Closes #7", line)));
    await world.run("merge", ISSUE, "--base", "release");
    expect([world.ending().outcome, world.repo.issues.get(7).state]).toEqual(["merged", "open"]);
    expect(git(world.repo.gitDir, ["log", "-1", "--format=%B", "release"])).not.toMatch(/^Closes #7/m);
  },
);

each([
  ["a squash merge", () => {}, "merged"],
  ["a Hold, where squashing is forbidden", (repo) => (repo.settings.allow_squash_merge = false), "review required"],
  ["a Hold, where there is a merge queue", (repo) => repo.rules.push({ type: "merge_queue" }), "review required"],
])("nor does a commit's message, which calls for %s", async (_name, arrange, outcome) => {
  await using world = new World();
  arrange(world.repo);
  world.agent.script(commits("touch a", "Retry. Fixes #7"));
  atFirstPoll(world, (pull) => (pull.body = pull.body.replace("Closes", "See")));
  await world.run("merge", ISSUE);
  expect([world.ending().outcome, world.repo.issues.get(7).state]).toEqual([outcome, "open"]);
});

long("a Repair may replace the title and description that thirdshift wrote", async () => {
  await using world = new World();
  const handover = { result: "done", title: "fix: retry", description: "New words." };
  world.agent.script([...BREAK, { say: "Old words." }], [...commits("rm broken"), { handover }]);
  await world.run(ISSUE);
  expect(world.repo.pulls[0]).toMatchObject({
    title: "fix: retry",
    body: expect.stringContaining("#7\n\nNew words.\n\n**Repair"),
  });
});

long("a person's draft stays one in later Runs", async () => {
  await using world = new World({ ci: { max_repairs: 0 } });
  world.agent.script(BREAK);
  atFirstPoll(world, (pull) => (pull.draft = true));
  await world.run("merge", ISSUE);
  world.configure({ ci: { max_repairs: 1 } });
  await carryOn(world);
  expect(world.ending().holds).toEqual(["draft"]);
});

long("a retarget is remembered by the next Run", async () => {
  await using world = new World();
  await world.run(ISSUE);
  world.repo.push("stable", { s: "x" });
  world.repo.pulls[0].base = "stable";
  await world.run("merge", ISSUE);
  expect(world.ending().holds).toEqual(["retarget"]);
});

each([
  [true, "main", undefined],
  [false, "issue-7", expect.any(String)],
])("a pull request that targets the Issue branch stays open (can be retargeted: %p)", async (allowed, base, tip) => {
  await using world = new World();
  if (!allowed) world.github.intercept(/^PATCH .*pulls/, () => refuse(403, "Not allowed"));
  atFirstPoll(world, (_pull, repo) => [
    repo.push("next", { n: "x" }, "issue-7"),
    repo.addPull("next", { base: "issue-7" }),
  ]);
  expect((await world.run("merge", ISSUE)).code).toBe(0);
  expect([world.repo.pulls[1].state, world.repo.pulls[1].base, world.repo.tip("issue-7")]).toEqual(["open", base, tip]);
});

test("a branch that has commits from after the merge is not deleted", async () => {
  await using world = new World();
  world.github.once(MERGE, (_line, proceed) => proceed().finally(() => world.repo.push("issue-7", { late: "x" })));
  expect((await world.run("merge", ISSUE)).warnings).toEqual([expect.stringContaining("pushed after the merge")]);
  expect(world.repo.has("issue-7", "late")).toBe(true);
});

long("a colleague's branch and draft from after preflight are left alone, until a person says --continue", async () => {
  await using world = new World();
  let theirs = "";
  await meanwhile(world, (repo) => {
    theirs = repo.push("issue-7", { theirs: "x" });
    repo.addPull("issue-7", { draft: true });
  });
  expect(world.record()).toMatchObject({
    outcome: "failed",
    pull_request: null,
    cause: expect.stringContaining("--continue"),
  });
  expect([world.repo.tip("issue-7"), world.repo.pulls[0]]).toMatchObject([theirs, { draft: true, body: "" }]);
  expect([(await world.run(ISSUE, "--continue")).code, world.agent.launches().length]).toEqual([0, 1]);
  expect(world.repo.has("issue-7", "work.txt") && world.repo.has("issue-7", "theirs")).toBe(true);
});

long("a colleague's branch that appears during the very push is left alone too", async () => {
  await using world = new World();
  justBefore(world, /service=git-receive-pack/, (_pull, repo) => repo.force("issue-7", repo.tip("main")));
  await world.run(ISSUE);
  expect([world.ending().outcome, world.repo.tip("issue-7")]).toEqual(["failed", world.repo.tip("main")]);
});

each([
  ["Closes #7", "interrupted"],
  ["", "failed"],
])("another home's merge of its own issue-7, with the body %j, is not this Run's", async (body, outcome) => {
  await using world = new World();
  await meanwhile(world, (repo) => {
    repo.push("issue-7", { theirs: "x" });
    repo.merge(repo.addPull("issue-7", { body }));
    repo.deleteBranch("issue-7");
  });
  expect([world.ending().outcome, world.repo.tip("issue-7"), existsSync(world.workspace())]).toEqual([
    outcome,
    undefined,
    true,
  ]);
});

test("a colleague's pull request that is merged before this work is in it doesn't count as merged", async () => {
  await using world = new World();
  world.repo.push("issue-7", { theirs: "x" });
  world.repo.addPull("issue-7");
  world.agent.script(WORKING);
  const run = world.start([ISSUE, "--continue"]);
  await world.agent.reaches("working");
  world.repo.merge(world.repo.pulls[0]);
  await run.done;
  expect(world.ending().cause).toContain("none of this work");
});

/** What `git fetch` does, for an agent whose repository is public. */
const fetches = (world) => ({
  sh: `git fetch -q --prune '${world.repo.gitDir}' '+refs/heads/*:refs/remotes/origin/*'`,
});
const TRACKS = [
  ["doesn't fetch", () => ({ sh: "true" })],
  ["fetches", fetches],
  ["wipes its remote refs", () => ({ sh: "rm -rf .git/refs/remotes .git/logs .git/packed-refs.old" })],
];

each(TRACKS)("a commit purged from the Issue branch never returns, if the agent %s", async (_name, step) => {
  await using world = new World();
  const purge = (repo) => repo.force("issue-7", git(repo.gitDir, ["rev-parse", "issue-7~"]));
  const work = [...BREAK, ...commits("touch leaked")];
  await meanwhile(world, purge, work, [{ gate: "working" }, step(world), ...commits("rm broken")]);
  expect([world.ending().outcome, world.repo.has("issue-7", "leaked")]).toEqual(["failed", false]);
  await carryOn(world);
  expect([world.ending().outcome, world.repo.has("issue-7", "leaked")]).toEqual(["failed", false]);
});

each(TRACKS)(
  "a commit purged from main never returns, if the agent %s, and the ending's rebase works",
  async (_name, step) => {
    await using world = new World();
    const clean = world.repo.tip("main");
    world.repo.push("main", { leaked: "x" });
    await meanwhile(world, (repo) => repo.force("main", clean), [...WORKING, step(world)]);
    expect([world.ending().outcome, world.repo.tip("issue-7")]).toEqual(["failed", undefined]);
    git(world.workspace(), /git (rebase .*)/.exec(world.ending().cause)[1].split(" "));
    expect((await carryOn(world)).code).toBe(0);
    expect([world.repo.has("main", "work.txt"), world.repo.has("main", "leaked")]).toEqual([true, false]);
  },
);

test("a commit that only the agent ever fetched, and that was then purged, never returns", async () => {
  await using world = new World();
  const clean = world.repo.tip("main");
  const purge = { sh: `git merge -q origin/main && git -C '${world.repo.gitDir}' update-ref refs/heads/main ${clean}` };
  await meanwhile(world, (repo) => repo.push("main", { leaked: "x" }), [
    { gate: "working" },
    fetches(world),
    purge,
    COMMIT,
    fetches(world),
  ]);
  expect([world.ending().outcome, world.repo.tip("issue-7")]).toEqual(["failed", undefined]);
});

long("a purge between the fetch and the push is not undone", async () => {
  await using world = new World();
  const purge = (repo) =>
    justBefore(world, /service=git-receive-pack/, () =>
      repo.force("issue-7", git(repo.gitDir, ["rev-parse", "issue-7~"])),
    );
  await meanwhile(world, purge, [...BREAK, ...commits("touch leaked")], [{ gate: "working" }, ...commits("rm broken")]);
  expect(world.repo.has("issue-7", "leaked")).toBe(false);
});

test("a Run that is stopped doesn't push over what a colleague has pushed meanwhile", async () => {
  await using world = new World();
  world.agent.script(BREAK, WORKING);
  const run = world.start([ISSUE]);
  await world.agent.reaches("working");
  const theirs = world.repo.push("issue-7", { theirs: "x" });
  await run.kill("SIGINT");
  expect([world.repo.tip("issue-7"), existsSync(world.workspace())]).toEqual([theirs, true]);
});

test("a commit purged from main after the push holds the merge, whoever approves", async () => {
  await using world = new World();
  const clean = world.repo.tip("main");
  world.repo.push("main", { leaked: "x" });
  atFirstPoll(world, (pull, repo) => [repo.force("main", clean), repo.review(pull, "maintainer", "APPROVED")]);
  await world.run("merge", ISSUE);
  expect(world.ending().holds).toEqual(["purged commit"]);
});

test("what is left of a branch that a person cut back is theirs to merge", async () => {
  await using world = new World();
  world.agent.script([COMMIT, COMMIT]);
  atFirstPoll(world, (_pull, repo) => repo.force("issue-7", git(repo.gitDir, ["rev-parse", "issue-7~"])));
  await world.run("merge", ISSUE);
  expect(world.ending().holds).toEqual(["rewritten branch"]);
});

long("a deleted Issue branch is made again only with --continue", async () => {
  await using world = new World();
  world.agent.script([COMMIT, { sh: "touch draft.txt" }, { fail: "login" }]);
  await world.run(ISSUE, "--continue");
  world.repo.deleteBranch("issue-7");
  expect([(await carryOn(world)).stderr, world.repo.tip("issue-7")]).toEqual([
    expect.stringContaining("--continue"),
    undefined,
  ]);
  expect((await world.run(ISSUE, "--continue")).code).toBe(0);
  expect(world.repo.has("issue-7", "work.txt")).toBe(true);
});

test("nor is one that is deleted while the agent works", async () => {
  await using world = new World();
  await meanwhile(world, async () => {}, [COMMIT, { gate: "working" }, { fail: "login" }]);
  world.agent.script(null, [{ sh: `git -C '${world.repo.gitDir}' update-ref -d refs/heads/issue-7` }, COMMIT]);
  await carryOn(world);
  expect([world.ending().cause, world.repo.tip("issue-7")]).toEqual([expect.stringContaining("deleted"), undefined]);
});

/** As on a full disk, the record can't be replaced until the function that this returns is called. */
function jamRecord(world) {
  const temporary = `${world.record().path}.tmp`;
  return until(() => {
    try {
      mkdirSync(temporary);
      return () => rmSync(temporary, { recursive: true });
    } catch {
      return undefined;
    }
  });
}

test("a Ctrl-C that neither the record nor the Ledger could take still holds", async () => {
  await using world = new World();
  world.agent.script(WORKING);
  const run = world.start(["merge", ISSUE]);
  await until(() => world.record()?.activity?.text.includes("git commit") && !world.record().activity.tool_running);
  const unjam = await jamRecord(world);
  const ledger = join(world.home, "ledgers/acme/widgets/issue-7.tmp");
  mkdirSync(ledger);
  await run.kill("SIGINT");
  unjam();
  rmSync(ledger, { recursive: true });
  await world.run("restore");
  expect([(await world.ended()).outcome, world.agent.launches().length]).toEqual(["interrupted", 1]);
});

test("a Run that merged while its record couldn't be written is restored to that ending, with no agent", async () => {
  await using world = new World();
  let unjam = () => {};
  await meanwhile(world, async () => (unjam = await jamRecord(world)));
  unjam();
  expect([world.record().outcome, world.repo.merges.length]).toEqual([null, 1]);
  await world.run("restore");
  expect([(await world.ended()).outcome, world.agent.launches().length]).toEqual(["merged", 1]);
});

each(["main", "release"])(
  "killed as its merge into %s lands and then stopped, it carries on with no agent",
  async (base) => {
    await using world = new World();
    world.repo.push("release", { old: "x" });
    world.github.once(MERGE, (_line, proceed) => proceed().finally(() => run.kill()));
    const run = world.start(["merge", ISSUE, "--base", base]);
    await run.done;
    await world.run("stop", "7");
    expect((await carryOn(world)).code).toBe(0);
    expect([world.agent.launches().length, world.repo.tip("issue-7"), world.repo.issues.get(7).state]).toEqual([
      1,
      undefined,
      "closed",
    ]);
  },
);

test("a restored Run whose login has expired tells once, backs off, and goes on when it is named", async () => {
  await using world = new World({ notify: { command: "cat >> notified" } });
  world.agent.script(WORKING, [{ fail: "login" }], [{ fail: "login" }]);
  world.start([ISSUE]);
  await world.agent.reaches("working");
  await world.crash();
  for (const launches of [2, 3]) {
    await world.run("restore");
    await until(() => world.agent.launches().length === launches && !isRunning(world.record().process_id));
  }
  expect(await world.run("restore")).toMatchObject({ code: 1, stderr: expect.stringContaining("not logged in") });
  expect((await world.run("status")).stdout).toContain("left for a person");
  expect(JSON.parse(readFileSync(join(world.home, "notified"), "utf8")).suspended.needs_person).toBe(true);
  await world.run("restore", "7");
  expect([(await world.ended()).outcome, world.agent.launches().length]).toEqual(["ready for review", 4]);
});

each([
  ["rebases", "git rebase -q origin/main"],
  ["squashes", "git reset -q --soft origin/main && git commit -qm All"],
])("a purged commit doesn't return under another id, if the agent fetches and %s", async (_name, sh) => {
  await using world = new World();
  const clean = world.repo.tip("main");
  world.repo.push("main", { leaked: "x" });
  const purge = (repo) => [repo.force("main", clean), repo.push("main", { other: "y" })];
  await meanwhile(world, purge, [...WORKING, fetches(world), { sh }]);
  expect([world.ending().cause, world.repo.tip("issue-7")]).toEqual([
    expect.stringContaining("would bring back"),
    undefined,
  ]);
});

test("nor does one that is purged while the Run lies dead, killed as that very push landed", async () => {
  await using world = new World();
  world.agent.script([COMMIT, ...commits("touch leaked")]);
  world.github.once(/git-receive-pack .*refs\/heads/, (_line, proceed) => proceed().finally(() => run.kill()));
  const run = world.start(["merge", ISSUE]);
  await run.done;
  await until(() => world.repo.tip("issue-7"));
  world.repo.force("issue-7", git(world.repo.gitDir, ["rev-parse", "issue-7~"]));
  await world.run("merge", ISSUE);
  expect([world.ending().holds, world.repo.has("issue-7", "leaked")]).toEqual([["rewritten branch"], false]);
});

const UNHEARD = [
  ["is restored", (world) => world.run("restore").then(() => world.ended())],
  ["is run again", (world) => world.run("merge", ISSUE)],
  ["is stopped and run again", (world) => world.run("stop", ISSUE).then(() => world.run("merge", ISSUE))],
  [
    "dies once more before it has looked",
    async (world) => {
      await world.run("stop", ISSUE);
      const isUnderWay = () => world.records().some(({ outcome }) => !outcome);
      world.github.once(/./, (_line, proceed) => run.kill().then(proceed), isUnderWay);
      const run = world.start(["merge", ISSUE]);
      await run.done;
      await world.run("stop", ISSUE);
      await world.run("merge", ISSUE);
    },
  ],
];

/** Runs until it is killed, just as its push of that number to the Issue branch has landed. */
async function killedAtPush(world, number, ...flags) {
  let pushes = 0;
  world.github.intercept(/git-receive-pack .*refs\/heads\/issue-7/, (_line, proceed) =>
    ++pushes === number ? proceed().finally(() => run.kill()) : proceed(),
  );
  const run = world.start(["merge", ISSUE, ...flags]);
  await run.done;
  await until(() => world.repo.tip("issue-7") && world.repo.has("issue-7", "leaked"));
}

each(UNHEARD)("nor does a whole push that is undone meanwhile, if the Run %s", async (_name, goOn) => {
  await using world = new World();
  world.agent.script(BREAK, commits("mv broken leaked"), commits("rm broken"));
  await killedAtPush(world, 2);
  world.repo.force("issue-7", git(world.repo.gitDir, ["rev-parse", "issue-7~"]));
  await goOn(world);
  expect([world.ending().holds, world.repo.has("issue-7", "leaked")]).toEqual([["rewritten branch"], false]);
});

each(UNHEARD)("nor a first push whose branch is deleted meanwhile, if the Run %s", async (_name, goOn) => {
  await using world = new World();
  world.agent.script(commits("touch leaked"));
  await killedAtPush(world, 1, "--continue");
  world.repo.deleteBranch("issue-7");
  await goOn(world);
  expect([world.ending().cause, world.repo.tip("issue-7")]).toEqual([expect.stringContaining("deleted"), undefined]);
  expect((await world.run("merge", ISSUE, "--continue")).code).toBe(0);
});

long("--continue after that deletion makes the branch again, even if its push takes a second try", async () => {
  await using world = new World();
  world.agent.script(commits("touch leaked"));
  await killedAtPush(world, 1);
  world.repo.deleteBranch("issue-7");
  await world.run("stop", ISSUE);
  world.github.once(/git-receive-pack .*refs\/heads\/issue-7/, () => refuse(502, "Bad gateway"));
  expect((await world.run("merge", ISSUE, "--continue")).code).toBe(0);
});

test("a pull request in which a person put their own work in place of this doesn't count as merged", async () => {
  await using world = new World();
  atFirstPoll(world, (pull, repo) => [
    repo.force("issue-7", repo.push("mine", { theirs: "x" }, "main")),
    repo.merge(pull),
  ]);
  await world.run("merge", ISSUE);
  expect([world.ending().outcome, existsSync(world.workspace())]).toEqual(["failed", true]);
});

test("an issue that a person reopened after the merge stays open", async () => {
  await using world = new World();
  world.github.once(MERGE, (_line, proceed) => proceed().finally(() => run.kill()));
  const run = world.start(["merge", ISSUE]);
  await run.done;
  const issue = Object.assign(world.repo.issues.get(7), { state: "open", state_reason: "reopened" });
  await world.run("restore");
  expect([(await world.ended()).outcome, issue.state]).toEqual(["merged", "open"]);
});

test("after a person has merged a held pull request, carrying on only tidies up", async () => {
  await using world = new World();
  world.repo.push("release", { old: "x" });
  world.repo.issues.get(7).labels.push("hold");
  await world.run("merge", ISSUE, "--base", "release");
  world.repo.merge(world.repo.pulls[0]);
  await carryOn(world);
  expect([world.agent.launches().length, world.repo.issues.get(7).state]).toEqual([1, "closed"]);
});

test("a deleted branch needs --continue even though that closed its pull request", async () => {
  await using world = new World();
  await world.run(ISSUE);
  world.repo.deleteBranch("issue-7");
  expect((await world.run(ISSUE)).stderr).toContain("--continue");
  await world.run(ISSUE, "--continue");
  expect([world.record().issue_branch, (await world.run("merge", ISSUE)).code]).toEqual(["issue-7-branch-2", 0]);
});

test("what a person makes of the draft state or the reference outlasts a question and its answer", async () => {
  await using world = new World();
  world.agent.script(BREAK, [...commits("rm broken"), { handover: { result: "question" } }]);
  atFirstPoll(world, (pull) => (pull.body = pull.body.replace("Closes", "Part of")));
  await world.run("merge", ISSUE);
  world.repo.pulls[0].draft = false;
  world.repo.issues.get(7).comments.push({ by: "maintainer", body: "Yes." });
  await meanwhile(world, (_repo, pull) => (pull.draft = true), null, null, WORKING);
  expect([world.ending().holds, world.repo.pulls[0].body.includes("Closes")]).toEqual([["draft"], false]);
});

test("a record that lags behind its Ledger is restored with no second launch", async () => {
  await using world = new World();
  world.repo.ci = (commit) => commit.check("test", "queued");
  world.agent.script(WORKING);
  const run = world.start([ISSUE]);
  await world.agent.reaches("working");
  const unjam = await jamRecord(world);
  world.agent.open("working");
  await polls(world);
  await run.kill();
  unjam();
  await world.run("restore");
  await world.reaches("CI watch");
  expect(world.agent.launches()).toHaveLength(1);
});
