import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { blankClaim } from "../../src/claim/schema.ts";
import { refuse } from "../fakes/github/refuse.ts";
import { COMMIT } from "../fakes/harness/agent.ts";
import { each, long } from "../support/each.ts";
import { git } from "../support/git.ts";
import { carryOn, commits, delivered, picking, statusComment } from "../support/scenes.ts";
import { until } from "../support/until.ts";
import { ISSUE, World } from "../support/world.ts";

const SHORT_LEASE = { lease_minutes: 0.05 };
const WORKING = [COMMIT, { gate: "working" }];
const CLAIM_PUSH = /receive-pack refs\/thirdshift/;

test("of two hosts that start one issue together one runs it, and the other is told why not", async () => {
  await using one = new World();
  await using other = one.anotherHost();
  for (const host of [one, other]) host.agent.script(WORKING);
  const starts = await Promise.all([one, other].map((host) => host.run(ISSUE, "--detach")));
  expect(starts.map(({ code }) => code).sort()).toEqual([0, 1]);
  expect(starts.find(({ code }) => code === 1).stderr).toMatch(/[Aa]nother host.*Claim/);
  expect(one.records().length + other.records().length).toBe(1);
  expect(one.repo.claim(7).state).toBe("live");
  expect(JSON.stringify(one.repo.claim(7))).not.toMatch(new RegExp(`${hostname()}|${one.dir}|${other.dir}`));
});

long("an ended Claim keeps its home, until --continue moves the work with its Holds", async () => {
  await using one = new World({ security: { review: true } });
  await using other = one.anotherHost();
  const findings = [{ severity: "high", status: "open", summary: "SQL injection in search" }];
  one.agent.script(null, [{ say: `\`\`\`json\n${JSON.stringify({ findings })}\n\`\`\`` }]);
  await one.run("merge", ISSUE);
  expect(one.ending().holds).toEqual(["Security finding"]);
  expect(JSON.stringify(one.repo.claim(7))).not.toContain("injection");
  expect((await other.run("merge", ISSUE)).stderr).toContain("keeps its Claim");

  await other.run("merge", ISSUE, "--continue", "--no-security-review");
  expect([other.ending().holds, other.agent.launches().length]).toEqual([["inherited"], 0]);
  one.repo.review(one.repo.pulls[0], "maintainer", "APPROVED");
  expect((await one.pickUp()).started).toEqual([]);
  expect((await carryOn(other)).code).toBe(0);
  expect(one.repo.claim(7)).toMatchObject({ state: "ended", outcome: "merged", work: null });
});

long(
  "a dead host's issue is taken over from its pushed commits, and when it comes back it pushes nothing",
  async () => {
    await using dead = new World(picking({ pickup: SHORT_LEASE, merge: { always: true } }));
    await using other = dead.anotherHost();
    dead.repo.label(7);
    dead.agent.script(commits("touch broken first.txt"), [...commits("touch late.txt"), { gate: "repairing" }]);
    await dead.pickUp();
    await dead.agent.reaches("repairing");
    await dead.crash();

    expect((await other.pickUp()).reasons[7]).toBe("another host holds its Claim");
    await until(async () => (await other.pickUp()).started.length > 0);
    await other.ended();
    expect([other.ending().outcome, other.repo.has("main", "first.txt")]).toEqual(["merged", true]);

    const calls = dead.github.calls.length;
    await dead.pickUp();
    await dead.settles();
    expect(dead.ending()).toMatchObject({ outcome: "interrupted", cause: "another host has taken the issue over" });
    expect([existsSync(join(dead.workspace(), "late.txt")), dead.repo.tip("issue-7")]).toEqual([true, undefined]);
    expect(dead.github.calls.slice(calls).filter(({ line }) => /refs\/heads|^PATCH|comments$/.test(line))).toEqual([]);
    expect(statusComment(dead).body).toContain("merged");
  },
);

test("a host that was frozen past its lease can't push, though it has not noticed", async () => {
  await using frozen = new World({ pickup: { lease_minutes: 600 } });
  frozen.agent.script(WORKING);
  const run = frozen.start([ISSUE]);
  await frozen.agent.reaches("working");
  const { gitDir } = frozen.repo;
  const theirs = JSON.stringify({ ...frozen.repo.claim(7), home: "another", holder: "another" });
  git(gitDir, ["update-ref", "refs/thirdshift/claims/7", git(gitDir, ["commit-tree", "main^{tree}", "-m", theirs])]);
  frozen.agent.open("working");
  await run.done;
  expect([frozen.ending().outcome, frozen.repo.tip("issue-7"), frozen.repo.claim(7).home]).toEqual([
    "interrupted",
    undefined,
    "another",
  ]);
  expect(existsSync(join(frozen.workspace(), "work.txt"))).toBe(true);
});

test("a Claim's own date counts for nothing, nor does a form that this release can't read", async () => {
  await using world = new World(picking());
  const { gitDir } = world.repo;
  const env = { GIT_AUTHOR_DATE: "2001-01-01T00:00:00Z", GIT_COMMITTER_DATE: "2001-01-01T00:00:00Z" };
  for (const [issue, claim] of Object.entries({ 7: blankClaim("another", 30), 8: { version: 2 } })) {
    world.repo.label(Number(issue));
    const commit = git(gitDir, ["commit-tree", "main^{tree}", "-m", JSON.stringify(claim)], { env });
    git(gitDir, ["update-ref", `refs/thirdshift/claims/${issue}`, commit]);
  }
  expect(Object.values((await world.pickUp()).reasons)).toEqual(Array(2).fill("another host holds its Claim"));
});

long("--continue waits out the lease in queued, and ends if the holder renews", async () => {
  await using one = new World({ pickup: SHORT_LEASE });
  await using other = one.anotherHost();
  one.agent.script(WORKING);
  one.start([ISSUE]);
  await one.agent.reaches("working");
  await other.run(ISSUE, "--continue");
  expect([other.stages(), other.ending().cause]).toEqual([["queued"], expect.stringContaining("is at work on it")]);
  expect(statusComment(one).body).toContain("implement");

  await one.crash();
  expect((await other.run(ISSUE, "--continue")).code).toBe(0);
  expect(other.stages().slice(0, 2)).toEqual(["queued", "implement"]);
});

long("stopping a Run that died in the merge queue leaves it there for the host that has taken over", async () => {
  await using dead = new World({ pickup: SHORT_LEASE });
  await using other = dead.anotherHost();
  dead.repo.rules.push({ type: "merge_queue" });
  dead.start(["merge", ISSUE]);
  await dead.waitsFor(/merge queue/);
  await dead.crash();
  other.start(["merge", ISSUE, "--continue"]);
  await other.waitsFor(/merge queue/);
  expect(await dead.run("stop", ISSUE)).toMatchObject({ code: 0, stderr: expect.stringContaining("may still merge") });
  expect(dead.repo.pulls[0].dequeuedFor).toBeUndefined();

  await other.crash();
  dead.github.intercept(/\.git\//, () => refuse(503, "Down"));
  expect([(await other.run("stop", ISSUE)).code, dead.repo.pulls[0].dequeuedFor]).toEqual([0, "manual"]);
});

long("an outage ends the holder's Session, and expires nobody", async () => {
  await using one = new World(picking({ pickup: SHORT_LEASE }));
  await using other = one.anotherHost();
  one.repo.label(7);
  one.agent.script(WORKING);
  await one.pickUp();
  await one.agent.reaches("working");
  await other.pickUp();

  const end = one.github.intercept(/./, () => refuse(503, "Down"));
  await until(() => one.agent.processes().length === 0 && one.record().waiting);
  process.kill(one.record().process_id, "SIGSTOP");
  const leaseIsOver = Bun.sleep(SHORT_LEASE.lease_minutes * 60_000);
  expect((await other.pickUp()).code).toBe(1);
  await leaseIsOver;
  end();
  expect((await other.pickUp()).started).toEqual([]);
  process.kill(one.record().process_id, "SIGCONT");
  expect((await one.ended()).outcome).toBe("ready for review");
  expect(one.agent.launches().map(({ resumed }) => Boolean(resumed))).toEqual([false, true]);
});

test("a home renews all its Claims in one push", async () => {
  await using world = new World(picking({ pickup: SHORT_LEASE }));
  for (const issue of [7, 8, 9]) world.repo.label(issue);
  world.agent.script(WORKING);
  await world.pickUp();
  await until(() => world.github.count(/receive-pack( refs\/thirdshift\S+){3}$/) >= 2);
  expect(world.records().map(({ outcome }) => outcome)).toEqual([null, null, null]);
});

test("stop ends the Claim, and where GitHub is out of reach Pickup does that later", async () => {
  await using one = new World(picking());
  await using other = one.anotherHost();
  one.repo.label(7);
  one.agent.script(WORKING);
  await one.pickUp();
  await one.agent.reaches("working");
  await one.crash();
  const end = one.github.intercept(/./, () => refuse(503, "Down"));
  expect(await one.run("stop", "7")).toMatchObject({ code: 0, warnings: [expect.stringContaining("Claim")] });
  end();
  expect(one.repo.claim(7).state).toBe("live");
  expect([(await one.pickUp()).started, one.repo.claim(7).state]).toEqual([[], "ended"]);
  expect((await other.pickUp()).reasons[7]).toContain("has had its Run (interrupted)");
});

each(["before", "after"])("a kill just %s the Claim is taken leaves the issue to one Run", async (when) => {
  await using world = new World(picking());
  world.repo.label(7);
  const run = world.start([ISSUE]);
  world.github.once(CLAIM_PUSH, async (_line, proceed) => {
    if (when === "after") await proceed();
    await run.kill();
    return new Response();
  });
  await run.done;
  expect((await world.pickUp()).started).toEqual([7]);
  expect([(await world.ended()).outcome, world.records().length]).toEqual(["ready for review", 1]);
});

long("where custom refs are refused, a Run by hand warns, Pickup refuses and doctor explains", async () => {
  await using world = new World(picking());
  expect((await world.run("doctor", "acme/widgets")).stdout).toMatch(/^ok +claims/m);
  expect(git(world.repo.gitDir, ["for-each-ref", "refs/thirdshift"])).toBe("");
  world.repo.refuseCustomRefs();
  expect(await world.run(ISSUE)).toMatchObject({ code: 0, warnings: [expect.stringContaining("has no Claim")] });
  world.repo.label(8);
  expect(await world.pickUp()).toMatchObject({
    code: 1,
    started: [],
    problems: [{ reason: expect.stringContaining("doctor") }],
  });
  expect((await world.run("doctor", "acme/widgets")).stdout).toMatch(/^failed +claims.*refs\/thirdshift/m);
});

/** A host that died in a Repair, and another whose Pickup has waited out the lease. */
async function takenOver(dead, other, meanwhile = () => {}) {
  dead.agent.script(commits("touch broken first.txt"), [...commits("touch late.txt"), { gate: "repairing" }]);
  await dead.agent.reaches("repairing");
  await dead.crash();
  meanwhile();
  return until(async () => (await other.pickUp()).issues.find(({ result }) => result !== "left"));
}

long("a takeover doesn't start afresh what a person has closed", async () => {
  await using dead = new World(picking({ pickup: SHORT_LEASE, merge: { always: true } }));
  await using other = dead.anotherHost();
  dead.repo.label(7);
  dead.start(["pickup"]);
  const step = await takenOver(dead, other, () => Object.assign(dead.repo.pulls[0], { state: "closed" }));
  expect([step.result, other.records(), statusComment(dead).body]).toEqual([
    "refused",
    [],
    expect.stringContaining("has closed"),
  ]);
});

long(
  "--no-merge outlasts a takeover and the new host's own trouble, and the first host's leftovers stay out",
  async () => {
    await using dead = new World(picking({ pickup: SHORT_LEASE, merge: { always: true } }));
    await using other = dead.anotherHost();
    dead.repo.label(7);
    other.agent.script([{ fail: "login" }]);
    dead.start([ISSUE, "--no-merge"]);
    await takenOver(dead, other);
    await other.settles();
    await other.run("pickup", "--unpause");
    await other.pickUp();
    await other.settles();
    expect(other.records().map(({ outcome }) => outcome)).toEqual(["interrupted", "ready for review"]);

    await dead.run("stop", "7");
    expect((await dead.run("merge", ISSUE, "--continue")).warnings).toEqual([expect.stringContaining(".replaced-")]);
    expect([dead.ending().outcome, dead.repo.has("main", "late.txt")]).toEqual(["merged", false]);
  },
);

long("an approval from before a takeover lifts neither a retarget nor an inherited Hold", async () => {
  await using one = new World();
  await using other = one.anotherHost();
  const { repo } = one;
  const pull = await delivered(one);
  repo.review(pull, "maintainer", "APPROVED");
  await one.run(ISSUE);
  repo.push("release", { "r.txt": "r" });
  pull.base = "release";
  const ledger = join(one.home, "ledgers/acme/widgets/issue-7");
  const holds = [{ kind: "Security finding", reason: "a finding" }];
  one.write(ledger, JSON.stringify({ ...JSON.parse(readFileSync(ledger, "utf8")), holds }));
  await one.run("merge", ISSUE);
  await other.run("merge", ISSUE, "--continue");
  expect(other.ending().holds).toEqual(["inherited", "retarget"]);
});

test("a kill just after a takeover's push leaves the work to be taken up", async () => {
  await using one = new World(picking());
  await using other = one.anotherHost();
  one.repo.label(7);
  one.agent.script([COMMIT, { fail: "login" }]);
  await one.pickUp();
  await one.settles();
  const run = other.start([ISSUE]);
  one.github.once(CLAIM_PUSH, (_line, proceed) => proceed().finally(() => run.kill()));
  await run.done;
  expect((await other.pickUp()).started).toEqual([7]);
  expect([(await other.ended()).outcome, one.repo.has("issue-7", "work.txt")]).toEqual(["ready for review", true]);
});

test("a stop holds for a sub-issue of a labelled parent, and says when it could not end the Claim", async () => {
  await using world = new World(picking());
  world.repo.label(1, { subIssues: [7] });
  world.agent.script(WORKING);
  world.start([ISSUE]);
  await world.agent.reaches("working");
  const end = world.github.intercept(/receive-pack/, () => refuse(403, "No"));
  expect((await world.run("stop", "7")).warnings).toEqual([expect.stringContaining("Claim")]);
  end();
  expect((await world.pickUp()).reasons[7]).toContain("has had its Run");
});

test("an outage of pushes alone expires nobody", async () => {
  await using one = new World(picking({ pickup: SHORT_LEASE }));
  await using other = one.anotherHost();
  one.repo.label(7);
  one.agent.script(WORKING);
  await one.pickUp();
  await one.agent.reaches("working");
  one.github.intercept(/receive-pack/, () => refuse(503, "Down"));
  await until(async () => (await other.pickUp()).problems.length > 0);
  expect([(await other.pickUp()).reasons[7], other.records()]).toEqual(["another host holds its Claim", []]);
});
