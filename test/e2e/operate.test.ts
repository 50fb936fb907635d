import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { COMMIT } from "../fakes/harness/agent.ts";
import { long } from "../support/each.ts";
import { git } from "../support/git.ts";
import { DEAD, ENDED, plant } from "../support/records.ts";
import { isRunning, until } from "../support/until.ts";
import { ISSUE, PULL, World } from "../support/world.ts";

const AT_WORK = [COMMIT, { sh: "touch draft.txt" }, { gate: "working" }, { sh: "rm draft.txt" }];

async function detached(world) {
  world.agent.script(AT_WORK);
  const { code, stdout } = await world.run(ISSUE, "--detach");
  expect({ code, stdout }).toEqual({ code: 0, stdout: `${world.record().id}\n` });
  await world.agent.reaches("working");
  return stdout.trim();
}

test("--detach returns the id after preflight, and wait exits as the Run did", async () => {
  await using world = new World();
  expect(await world.run("acme/widgets#9", "--detach")).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("not found"),
  });
  const id = await detached(world);
  expect(await world.run("wait", id, "--timeout", "0.1")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("timed out"),
  });
  const waiting = world.run("wait", id);
  world.agent.open("working");
  expect(await waiting).toMatchObject({ code: 0, stdout: `${PULL}\n` });
  const [died, failed] = [plant(world.home, 1, DEAD), plant(world.home, 2, { ...ENDED, outcome: "failed" })];
  for (const other of [died, failed]) expect((await world.run("wait", id, other.id)).code).toBe(1);
});

test("stop ends a live Command and returns when it has", async () => {
  await using world = new World();
  await detached(world);
  expect(await world.run("stop", "acme/widgets#7")).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("interrupted"),
  });
  expect([world.record().outcome, isRunning(world.record().process_id)]).toEqual(["interrupted", false]);
  expect(world.repo.has("issue-7", "work.txt")).toBe(true);
  expect((await world.run("stop", "7")).stderr).toContain("had already ended");
});

test("stop closes a Command that died, offline, and keeps its work and its record's fields", async () => {
  await using world = new World();
  await detached(world);
  await world.crash();
  world.editRecord((record) => (record.from_the_future = true));
  world.github.stop();
  expect((await world.run("stop", "7")).code).toBe(0);
  expect(world.record()).toMatchObject({ outcome: "interrupted", from_the_future: true });
  expect(existsSync(join(world.workspace(), "draft.txt"))).toBe(true);
  expect((await world.status()).commands).toEqual([]);
});

test("stop never signals a stranger", async () => {
  await using world = new World();
  const stranger = world.spawn(["sleep", "600"]);
  plant(world.home, 1, { process_id: stranger.pid, process_start: "Thu Jan  1 00:00:00 1970" });
  plant(world.home, 2, { process_id: stranger.pid, hostname: "elsewhere" });
  expect([(await world.run("stop", "1")).code, (await world.run("stop", "2")).code]).toEqual([0, 1]);
  expect([world.record(1).outcome, world.record(2).outcome, isRunning(stranger.pid)]).toEqual([
    "interrupted",
    null,
    true,
  ]);
});

test("logs --follow goes on across Sessions and Restores, and ends with the Command", async () => {
  await using world = new World();
  await detached(world);
  const followers = [[], ["--session"], ["--session", "--raw"]].map((flags) =>
    world.run("logs", "7", "--follow", ...flags),
  );
  await world.crash();
  world.agent.set({ work: "touch broken" });
  await world.run("restore");
  const [log, session, raw] = await Promise.all(followers);
  expect(log).toMatchObject({ code: 0, stdout: world.commandLog() });
  expect(session.stdout).toMatch(
    /implement ──[\s\S]*\$ touch draft\.txt[\s\S]*\$ touch broken[\s\S]*repair-1 ──[\s\S]*Repaired\./,
  );
  expect(raw.stdout).toBe(
    world
      .record()
      .sessions.map((one) => readFileSync(one.log, "utf8"))
      .join(""),
  );

  const shown = (await world.run("show", ISSUE)).stdout;
  for (const part of [
    /^Repair +\d+ s {2}[█▏]/m,
    /^repair-1 .*100 tokens in, 20 out · \$0\.25/m,
    /^Restores\n.* at implement/m,
    /^Next\nReview /m,
  ]) {
    expect(shown).toMatch(part);
  }
  expect(JSON.parse((await world.run("show", "7", "--json")).stdout)).toEqual(
    (await world.status("--all")).commands[0],
  );
});

test("a ref means an issue's newest Command, and a bare number must be unambiguous", async () => {
  await using world = new World();
  plant(world.home, 7, { ...DEAD, started_at: "2026-01-01T00:00:00.000Z" });
  const newest = plant(world.home, 7, { ...ENDED, started_at: "2026-02-01T00:00:00.000Z" });
  plant(world.home, 70, ENDED);
  expect((await world.run("show", "7")).stdout).toContain(newest.id);
  plant(world.home, 7, { ...ENDED, repository: "acme/gears" });
  expect(await world.run("show", "7")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("acme/gears#7, acme/widgets#7"),
  });
  expect((await world.run("show", "ACME/Widgets#7")).stdout).toContain(newest.id);
  expect([(await world.run("show", "8")).code, (await world.run("show", "../x")).code]).toEqual([1, 2]);
});

test("notify.command gets the ended Command, and can't change the outcome", async () => {
  await using world = new World({ notify: { command: "cat > notified; exit 3" } });
  expect(await world.run(ISSUE)).toMatchObject({
    code: 0,
    warnings: [expect.stringContaining("notify.command exited with 3")],
  });
  const notified = JSON.parse(readFileSync(join(world.home, "notified"), "utf8"));
  expect(notified).toEqual((await world.status("--all")).commands[0]);
});

long("prune removes old ended Commands and spent Workspaces, and nothing else", async () => {
  await using world = new World();
  for (const issue of [7, 8]) {
    world.repo.addIssue(issue);
    world.agent.script([COMMIT, { sh: "touch draft.txt" }], [{ say: "It stays." }]);
    await world.run(`acme/widgets#${issue}`);
    world.editRecord((record) => (record.ended_at = ENDED.ended_at), issue);
  }
  rmSync(join(world.workspace("issue-8"), "draft.txt"));
  git(world.workspace(), ["add", "-A"]);
  git(world.workspace(), ["commit", "-m", "Unpushed"]);
  const old = [{ name: "cleanup", began_at: ENDED.ended_at, session_log: world.write("elsewhere.jsonl", "") }];
  plant(world.home, 1, { ...ENDED, ended_at: null, stages: old });
  const kept = [
    plant(world.home, 2, { ...DEAD, stages: old }),
    plant(world.home, 3, { ...ENDED, ended_at: new Date().toISOString() }),
  ];

  const files = readdirSync(world.logs);
  expect((await world.run("prune", "--older-than", "30", "--dry-run")).stdout).toContain(
    "Would remove 3 Commands and 1 Workspace.",
  );
  expect(readdirSync(world.logs)).toEqual(files);
  expect((await world.run("prune", "--older-than", "30")).stdout).toContain("it holds 1 commit not on GitHub");
  expect(readdirSync(world.logs).sort()).toEqual(kept.map(({ id }) => `${id}.command.json`));
  expect([world.workspace(), world.workspace("issue-8"), old[0].session_log].map(existsSync)).toEqual([
    true,
    false,
    true,
  ]);
});

test("doctor passes a good host, and gives each fault its fix", async () => {
  await using world = new World();
  world.program("codex", null);
  const examine = async () => {
    const { code, stdout } = await world.run("doctor", "--json");
    return {
      code,
      ...Object.fromEntries(
        JSON.parse(stdout).checks.map(({ name, status, message }) => [name, `${status}: ${message}`]),
      ),
    };
  };
  const like = expect.stringMatching;
  expect(await examine()).toMatchObject({
    code: 0,
    token: like(/^ok: maintainer/),
    codex: like(/^absent/),
    service: like(/^warning.*service install/),
  });

  world.github.scopes = "gist";
  world.program("claude", null);
  world.write("user/.gitconfig", "");
  world.write(join(world.home, "logs"), "");
  world.configure({ colour: { on: true } });
  expect(await examine()).toMatchObject({
    code: 1,
    settings: like(/^warning.*unknown key colour/),
    git: like(/^failed.*git config --global/),
    token: like(/^failed.*gh auth refresh/),
    claude: like(/^failed.*npm install/),
    logs: like(/^failed.*logs\.dir/),
  });
});

test.skipIf(process.platform !== "linux")(
  "service install enables a timer and checks lingering; uninstall undoes it",
  async () => {
    await using world = new World();
    world.program("systemctl", `echo "$*" >> '${world.dir}/systemctl'`);
    world.program("loginctl", "echo Linger=no");
    const unit = join(world.env.HOME, ".config/systemd/user/thirdshift-restore.service");
    const installed = await world.run("service", "install");
    expect(installed).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`${world.home}/env`),
      warnings: [expect.stringContaining("enable-linger")],
    });
    expect((await world.run("service", "print")).stdout).toContain(readFileSync(unit, "utf8"));
    expect(readFileSync(unit, "utf8")).not.toContain(world.github.token);
    world.program("loginctl", "echo Linger=yes");
    expect((await world.run("doctor")).stdout).toMatch(/warning: +service .*has no GitHub token/);
    world.write(join(world.home, "env"), "GH_TOKEN=made-up\n");
    expect((await world.run("doctor")).stdout).toMatch(/ok +service/);
    await world.run("service", "uninstall");
    expect(existsSync(unit)).toBe(false);
    expect(readFileSync(join(world.dir, "systemctl"), "utf8")).toMatch(
      /enable --now thirdshift-restore\.timer[\s\S]*disable --now/,
    );
  },
);

test("stopping a Command that died leaves the command that carries on, with all its flags", async () => {
  await using world = new World();
  world.agent.script(AT_WORK);
  await world.run(ISSUE, "--detach", "--no-merge", "--security-review");
  await world.agent.reaches("working");
  await world.crash();
  const carryOn = `thirdshift ${ISSUE} --no-merge --security-review`;
  expect((await world.run("stop", "7")).stderr).toContain(carryOn);
  expect((await world.run("show", "7")).stdout).toMatch(new RegExp(`implement +died[^]*Next\\n${carryOn}`));
});

test("stop finds the driver after the host was renamed, but not by another host's URL", async () => {
  await using world = new World();
  await detached(world);
  await until(() => world.record().activity.text.includes("draft.txt"));
  process.kill(world.record().process_id, "SIGSTOP");
  world.editRecord((record) => (record.hostname = "old-name"));
  expect((await world.run("stop", ISSUE.replace("github.com", "git.example.com"))).code).toBe(1);
  expect((await world.run("stop", `${PULL}9`)).stderr).toContain("no Command for the pull request");
  expect((await world.run("stop", ISSUE)).code).toBe(0);
  expect(world.record().cause).toBe("stopped by a person at implement");
});

test("a ref never falls back from an unreadable record to an older one", async () => {
  await using world = new World();
  plant(world.home, 7, { ...ENDED, started_at: "2020-01-01T00:00:00.000Z" });
  plant(world.home, 7, { version: 2 });
  expect(await world.run("wait", "7")).toMatchObject({ code: 1, stderr: expect.stringContaining("version 2") });
});

test("a reader that leaves early doesn't change the exit code", async () => {
  await using world = new World();
  plant(world.home, 7);
  const shell = world.spawn(["sh", "-c", '{ "$0" wait 7 --timeout 0.3 2>&1; echo $? >&2; } | true', world.binary]);
  expect(await shell.stderr.text()).toBe("1\n");
});

test("the issue is free while its notification is still being sent", async () => {
  await using world = new World({ notify: { command: "mkdir once && while [ -e once ]; do sleep 0.1; done" } });
  await world.run(ISSUE, "--detach");
  await until(() => existsSync(join(world.home, "once")));
  expect((await world.run("merge", ISSUE)).code).toBe(0);
});

test("prune leaves Workspaces alone where it can't list the records, and goes on past what it can't remove", async () => {
  await using world = new World();
  mkdirSync(world.workspace(), { recursive: true });
  git(world.workspace(), ["init"]);
  mkdirSync(join(world.logs, ".."), { recursive: true });
  symlinkSync(world.logs, world.logs);
  const stuck = plant(world.home, 1, { ...ENDED, repository: "acme/gears" });
  world.write(stuck.path.replace(".command.json", ".log/in-the-way"), "");
  const other = plant(world.home, 2, { ...ENDED, repository: "acme/zips" });
  expect(await world.run("prune", "--older-than", "1")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("Could not prune"),
  });
  expect([world.workspace(), stuck.path, other.path].map(existsSync)).toEqual([true, true, false]);
});

long("after a prune nothing is left that grows with each Run, but what an open pull request needs", async () => {
  await using world = new World();
  const { repo } = world;
  const refsIn = (gitDir) =>
    git(gitDir, ["for-each-ref", "--format=%(refname)"])
      .split("\n")
      .filter((ref) => /\d$/.test(ref));
  for (const issue of [1, 2]) repo.addIssue(issue);
  await world.run(ISSUE, "acme/widgets#2");
  await world.run("merge", "acme/widgets#1");
  await world.run("tell", "2", "More.");
  await world.settles();
  repo.merge(repo.pulls.find(({ branch }) => branch === "issue-2"));
  repo.deleteBranch("issue-2");
  expect((await world.run("prune", "--older-than", "0")).code).toBe(0);

  const left = [...new Bun.Glob("**/*issue-*").scanSync({ cwd: world.home, onlyFiles: false })].filter(
    (path) => !path.includes("issue-7"),
  );
  expect([left, refsIn(join(world.home, "repos/acme/widgets.git")).filter((ref) => !ref.endsWith("-7"))]).toEqual([
    [],
    [],
  ]);
  expect(refsIn(repo.gitDir)).toEqual(["refs/heads/issue-7", "refs/thirdshift/claims/7"]);
  expect([(await world.run("merge", ISSUE)).code, world.agent.launches().length]).toEqual([0, 1]);
});
