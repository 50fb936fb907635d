import { expect, test } from "bun:test";
import { existsSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { COMMIT } from "../fakes/harness/agent.ts";
import { each } from "../support/each.ts";
import { git } from "../support/git.ts";
import { DEAD, plant } from "../support/records.ts";
import { isRunning, until } from "../support/until.ts";
import { ISSUE, PULL, World } from "../support/world.ts";

const AT_WORK = [{ sh: "echo precious > draft.txt" }, { gate: "working" }];
const IDLE = [{ gate: "working" }];

/** Starts a Run and kills its driver, with the agent's work uncommitted. */
async function diedAtWork(world, flags = [], ...later) {
  world.agent.script(AT_WORK, ...later);
  world.start([ISSUE, ...flags]);
  await world.agent.reaches("working");
  await until(() => world.record().sessions[0].conversation);
  await world.crash();
}

async function restoreAndLaunch(world, ...refs) {
  const before = world.agent.launches().length;
  expect(await world.run("restore", ...refs)).toMatchObject({ code: 0, stderr: "" });
  await until(() => world.agent.launches().length > before);
  return world.agent.launches().at(-1);
}

test("after kill -9 it shows as died, and a Restore keeps its id, options, conversation and files", async () => {
  await using world = new World();
  await diedAtWork(world, ["--merge", "--model", "opus"]);
  const { id } = world.record();
  expect((await world.run("status")).stdout).toMatch(/died at implement[\s\S]*thirdshift restore/);
  expect((await world.run("restore", "--dry-run")).stdout).toContain("would restore");
  expect((await world.status()).commands[0].state).toBe("died");

  const restored = JSON.parse((await world.run("restore", "--json")).stdout);
  expect(restored).toEqual({
    version: 1,
    commands: [{ id, issue: "acme/widgets#7", result: "restored", reason: null }],
    unreadable: [],
  });
  expect(await world.ended()).toMatchObject({
    id,
    outcome: "merged",
    model: "opus",
    restores: [{ stage: "implement" }],
  });
  const [first, second] = world.agent.launches();
  expect(second.resumed).toBe(first.id);
  expect(world.repo.read("main", "draft.txt")).toBe("precious");
  expect((await world.run("restore")).stdout).toBe("Nothing to restore.\n");
});

test("several Runs, killed and restored three times over, are each back in their own conversation", async () => {
  await using world = new World({ host: { max_sessions: 4 } });
  const issues = [1, 2, 3, 4].map((number) => world.repo.addIssue(number).number);
  world.agent.script(...Array(4).fill([{ sh: "sleep 600" }]));
  await Promise.all(issues.map((issue) => world.run(`acme/widgets#${issue}`, "--detach")));
  for (let round = 1; round <= 4; round++) {
    await until(
      () =>
        world.agent.tools().length === 4 * round &&
        issues.every((issue) => world.record(issue).sessions[0].conversation),
    );
    expect(world.agent.runningTools()).toHaveLength(4);
    if (round === 4) break;
    await Promise.all(issues.map((issue) => world.crash("SIGKILL", issue)));
    expect((await world.run("restore")).code).toBe(0);
  }
  for (const [first, ...rest] of issues.map((issue) => world.agent.launches(issue))) {
    expect(rest.map(({ resumed }) => resumed)).toEqual([first.id, first.id, first.id]);
  }
});

test("starting a Run restores a Command that died, and refuses one that is live", async () => {
  await using world = new World();
  await diedAtWork(world, ["--merge"], [...IDLE, COMMIT]);
  const again = world.start([ISSUE, "--no-merge"]);
  await until(() => world.agent.launches().length === 2);
  const refused = await world.run(ISSUE);
  expect(refused).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`already being run by Command ${world.record().id}`),
  });
  world.agent.open("working");
  expect(await again.done).toMatchObject({ code: 0, stdout: `${PULL}\n` });
  expect(world.records()).toMatchObject([{ outcome: "ready for review" }]);
});

test("of a race between starts and restores, one wins", async () => {
  await using world = new World();
  await diedAtWork(world, [], IDLE, IDLE, IDLE);
  await Promise.all([1, 2, 3].flatMap(() => [world.run("restore"), world.run(ISSUE, "--detach")]));
  await until(() => world.agent.launches().length > 1);
  expect(world.records()).toMatchObject([{ restores: [{}] }]);
  expect(world.agent.processes()).toHaveLength(1);
});

test("survivors of the old Session are ended first, and a stranger is not", async () => {
  await using world = new World();
  await diedAtWork(world, [], IDLE);
  // As if the guard had been killed too.
  world.editRecord((record) => (record.driver.mark = "left-behind"));
  const survivor = world.spawn([process.execPath, "-e", "process.on('SIGTERM', () => {}); await Bun.sleep(600_000)"], {
    env: { THIRDSHIFT_MARK: "left-behind" },
  });
  const stranger = world.spawn(["sleep", "600"], {
    env: { THIRDSHIFT_MARK: "left-behind-by-another", NOT_THIRDSHIFT_MARK: "left-behind" },
  });
  world.editRecord((record) => (record.process_id = stranger.pid));
  await restoreAndLaunch(world);
  expect([isRunning(survivor.pid), isRunning(stranger.pid)]).toEqual([false, true]);
});

each(
  [
    ["a changed hostname", { hostname: "old-name" }],
    ["a restarted container", { pid_namespace: "pid:[1]" }],
  ].slice(0, process.platform === "linux" ? 2 : 1),
)("after %s the state is unknown, and the lock decides", async (_name, change) => {
  await using world = new World();
  world.agent.script(AT_WORK);
  const run = world.start([ISSUE]);
  await world.agent.reaches("working");
  process.kill(run.pid, "SIGSTOP");
  world.editRecord((record) => Object.assign(record, change));
  expect((await world.status()).commands[0].state).toBe("unknown");
  expect(await world.run("restore")).toMatchObject({ code: 0, stdout: expect.stringContaining("already running") });
  await run.kill();
  await world.run("restore");
  expect((await world.ended()).outcome).toBe("ready for review");
});

test("another home's Command is left alone, and one with too bare a record is reported", async () => {
  await using world = new World();
  await diedAtWork(world);
  world.editRecord((record) => (record.home_id = "another"));
  expect(await world.run("restore")).toMatchObject({ code: 0, stdout: "Nothing to restore.\n" });
  expect(await world.run("restore", "7")).toMatchObject({ code: 1, stderr: expect.stringContaining("another home") });
  const { id } = plant(world.home, 9, DEAD);
  expect(await world.run("restore", id)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`thirdshift stop ${id}`),
  });
});

test("a Restore works from a boot environment, and the record holds no secret", async () => {
  await using world = new World();
  Object.assign(world.env, {
    CLAUDE_CONFIG_DIR: "/etc/claude-night",
    ANTHROPIC_API_KEY: "sk-made-up",
    HTTPS_PROXY: "http://me:hunter2@127.0.0.1:9",
  });
  await diedAtWork(world);
  expect(readFileSync(world.record().path, "utf8")).not.toMatch(/sk-made-up|hunter2/);
  const env = { PATH: "/nonexistent", CLAUDE_CONFIG_DIR: undefined, HTTPS_PROXY: undefined };
  expect((await world.start(["restore"], { env }).done).code).toBe(0);
  expect((await world.ended()).outcome).toBe("ready for review");
  expect(world.agent.launches()[1].env.CLAUDE_CONFIG_DIR).toBe("/etc/claude-night");
});

each([
  ["network", (world) => [world.github.stop(), () => world.github.start()]],
  ["token", (world) => [delete world.env.GH_TOKEN, () => (world.env.GH_TOKEN = world.github.token)]],
  ["Harness", (world) => [world.program("claude", null), () => world.program("claude", world.agent.shim("claude"))]],
])("with no %s yet, the Command stays restorable and the attempt doesn't count", async (_name, takeAway) => {
  await using world = new World();
  await diedAtWork(world);
  const before = world.record();
  const [, giveBack] = takeAway(world);
  expect(await world.run("restore")).toMatchObject({ code: 1, stderr: expect.stringContaining("not restored") });
  expect(world.record()).toEqual(before);
  giveBack();
  await world.run("restore");
  expect((await world.ended()).outcome).toBe("ready for review");
});

test("with no Harness login yet, likewise", async () => {
  await using world = new World();
  await diedAtWork(world, [], [{ fail: "login" }]);
  await world.run("restore");
  await until(async () => /died at implement\n.*not logged in/.test((await world.run("status")).stdout));
  expect(world.record()).toMatchObject({ outcome: null, restores: [], driver: { restores_without_progress: 0 } });
  await world.run("restore");
  expect((await world.ended()).outcome).toBe("ready for review");
});

test("after five Restores without progress it is left for a person to name, who is told once", async () => {
  await using world = new World({ notify: { command: "cat >> notified" } });
  await diedAtWork(world, [], ...Array(5).fill(IDLE));
  for (let round = 0; round < 5; round++) {
    await restoreAndLaunch(world);
    await world.crash();
  }
  for (const _twice of [1, 2]) expect((await world.run("restore")).code).toBe(1);
  expect((await world.run("status")).stdout).toContain(`left for a person: thirdshift restore ${world.record().id}`);
  expect(JSON.parse(readFileSync(join(world.home, "notified"), "utf8"))).toMatchObject({
    state: "died",
    state_reason: "5 Restores without progress",
  });
  await restoreAndLaunch(world, "7");
  expect((await world.ended()).outcome).toBe("ready for review");
});

test("a fork is bound only once it has content, and a lost one falls back to the previous binding", async () => {
  await using world = new World();
  await diedAtWork(
    world,
    [],
    [{ fork: "empty" }, { gate: "empty" }],
    [{ fork: "full" }, { say: "Hello." }, { gate: "full" }],
  );
  const original = world.agent.launches()[0].id;
  await restoreAndLaunch(world);
  await world.agent.reaches("empty");
  await world.crash();
  expect((await restoreAndLaunch(world)).resumed).toBe(original);
  await until(() => world.record().sessions[0].conversation === "full");
  await world.crash();
  world.agent.forget("full");
  await world.run("restore");
  await world.ended();
  expect(
    world.agent
      .launches()
      .slice(3)
      .map(({ resumed }) => resumed),
  ).toEqual(["full", original]);
  expect(world.commandLog()).toContain("the conversation full can't be resumed");
});

test("a sub-agent, a CLI that the agent starts and a nested Run leave the binding alone", async () => {
  await using world = new World({ sandbox: { enabled: false } });
  world.repo.addIssue(8);
  const says = (session_id, rest = {}) => ({
    type: "assistant",
    session_id,
    message: { content: [{ type: "text", text: "Hi." }] },
    ...rest,
  });
  const toolCall = {
    type: "assistant",
    message: { content: [{ type: "tool_use", id: "t", name: "Bash", input: {} }] },
  };
  const nested = { sh: `GH_TOKEN=${world.github.token} '${world.binary}' acme/widgets#8 --detach` };
  world.agent.set({
    7: [[nested, { emit: [says("sub-agent", { parent_tool_use_id: "t0" }), toolCall, says("nested-cli")] }, COMMIT]],
    8: [[COMMIT, { gate: "nested" }]],
  });
  expect((await world.run(ISSUE)).code).toBe(0);
  expect(world.record().sessions[0].conversation).toBe(world.agent.launches()[0].id);
  world.agent.open("nested");
  expect((await world.ended(8)).outcome).toBe("ready for review");
});

test("a pull request merged while the host was down is adopted, with no further Session", async () => {
  await using world = new World();
  world.agent.script([{ sh: "touch broken" }, COMMIT], [{ say: "Looking." }, ...IDLE]);
  world.start([ISSUE]);
  await world.agent.reaches("working");
  await world.crash();
  world.repo.merge(world.repo.pulls[0]);
  await world.run("restore");
  expect((await world.ended()).outcome).toBe("merged");
  expect(world.agent.launches()).toHaveLength(2);
});

const cacheOf = (world) => join(world.home, "repos/acme/widgets.git");

each([
  [
    "stale git locks",
    (world) =>
      [`${world.workspace()}/.git/index.lock`, `${cacheOf(world)}/refs/heads/main.lock`].map((lock) =>
        world.write(lock, ""),
      ),
  ],
  ["a deleted cache", (world) => rmSync(cacheOf(world), { recursive: true })],
  ["a half-made cache", (world) => ["HEAD", "config"].map((name) => rmSync(join(cacheOf(world), name)))],
  [
    "a home that moved behind a symlink",
    (world) => [renameSync(world.home, `${world.dir}/new höme`), symlinkSync(`${world.dir}/new höme`, world.home)],
  ],
])("a Restore mends %s, and loses nothing", async (_name, damage) => {
  await using world = new World();
  await diedAtWork(world, ["--merge"]);
  damage(world);
  await world.run("restore");
  expect((await world.ended()).outcome).toBe("merged");
  expect(world.repo.read("main", "draft.txt")).toBe("precious");
});

each([
  ["deleted", "", false],
  ["stripped of its .git", ".git", true],
])("a Workspace that was %s is made again, and the agent is told", async (_name, part, filesKept) => {
  await using world = new World();
  await diedAtWork(world);
  rmSync(join(world.workspace(), part), { recursive: true });
  expect((await restoreAndLaunch(world)).prompt).toContain("has been checked out again");
  expect((await world.ended()).outcome).toBe("ready for review");
  const aside = /files are kept in (\S+)/.exec(world.commandLog())?.[1];
  expect(existsSync(`${aside}/draft.txt`)).toBe(filesKept);
});

test("a CLI that fails to start once doesn't cost the conversation", async () => {
  await using world = new World();
  await diedAtWork(world, [], [{ stderr: "thread already has an active writer" }]);
  await world.run("restore");
  await world.ended();
  const [first, ...rest] = world.agent.launches();
  expect(rest.map(({ resumed }) => resumed)).toEqual([first.id, first.id]);
});

test("stop waits out a Restore that is under way, and then ends the Run", async () => {
  await using world = new World();
  await diedAtWork(world, [], IDLE);
  let stopping = Promise.resolve();
  world.github.once(/widgets$/, async (_line, proceed) => {
    stopping = world.run("stop", "7");
    await Promise.race([stopping, Bun.sleep(2000)]);
    return proceed();
  });
  await world.run("restore");
  expect(await stopping).toMatchObject({ code: 0 });
  expect(world.record().outcome).toBe("interrupted");
});

test("a renamed repository doesn't get a second agent on the issue", async () => {
  await using world = new World();
  world.agent.script(AT_WORK);
  world.start([ISSUE]);
  await world.agent.reaches("working");
  const renamed = Object.assign(world.github.addRepository("acme/gadgets"), { id: world.repo.id });
  renamed.addIssue(7);
  expect((await world.run("acme/gadgets#7")).stderr).toContain("already being run, under an earlier name");
});

test("a merge that was cut short while it wrote files is mended, and those files are kept", async () => {
  await using world = new World();
  world.repo.classicStrict = true;
  world.github.once(/^POST .*pulls$/, (_line, proceed) =>
    proceed().finally(() => world.repo.push("main", { newer: "whole" })),
  );
  const halfway = `mkdir '${world.agent.folder}/once' 2>/dev/null && echo half > "$2/newer" && ${world.killSwitch()}`;
  world.program("git", `[ "$3" = merge ] && ${halfway}; exec '${Bun.which("git")}' "$@"`);
  await world.run("merge", ISSUE);
  await world.run("restore");
  expect((await world.ended()).outcome).toBe("merged");
  expect([world.repo.read("main", "newer"), git(world.workspace(), ["show", "stash^3:newer"])]).toEqual([
    "whole",
    "half",
  ]);
});

test("finished work that was lost before its push is done again, even where part of it is on GitHub", async () => {
  await using world = new World();
  world.agent.script([COMMIT, { fail: "login" }]);
  await world.run(ISSUE);
  world.github.once(/git-receive-pack/, () => run.kill().then(() => new Response()), world.isPastPreflight);
  const run = world.start(["merge", ISSUE]);
  await run.done;
  rmSync(world.workspace(), { recursive: true });
  await world.run("restore");
  expect((await world.ended()).outcome).toBe("merged");
  expect(world.repo.has("main", "fix-7.txt")).toBe(true);
});

test("killed as it takes in a colleague's conflicting push after a Repair, it repairs that too", async () => {
  await using world = new World();
  world.agent.script([{ sh: "touch broken" }, COMMIT], [{ sh: "rm broken" }, COMMIT, ...IDLE]);
  world.program(
    "git",
    `'${Bun.which("git")}' "$@" && exit; code=$?; [ "$3" = merge ] && ${world.killSwitch()}; exit $code`,
  );
  const run = world.start([ISSUE]);
  await world.agent.reaches("working");
  world.repo.push("issue-7", { "work.txt": "theirs\n" });
  world.agent.open("working");
  await run.done;
  await world.run("restore");
  expect((await world.ended()).outcome).toBe("ready for review");
});

test("a Harness whose runtime is missing at boot costs neither the conversation nor its usage", async () => {
  await using world = new World();
  await diedAtWork(world);
  world.program("claude", "echo 'env: node: No such file or directory' >&2; exit 127");
  await world.run("restore");
  await until(() => world.record().suspended);
  expect(world.commandLog()).not.toContain("can't be resumed");
  expect(world.record()).toMatchObject({ outcome: null, restores: [] });
});

test("a Command at a stage that this release doesn't know is not restored, and can be stopped", async () => {
  await using world = new World();
  await diedAtWork(world, ["--merge"]);
  world.editRecord(({ stages }) => stages.push({ ...stages[0], name: "Telepathy" }));
  for (const args of [["restore"], ["merge", ISSUE]]) {
    expect(await world.run(...args)).toMatchObject({ code: 1, stderr: expect.stringContaining('"Telepathy"') });
  }
  expect(world.agent.launches()).toHaveLength(1);
  expect((await world.run("stop", "7")).code).toBe(0);
});
