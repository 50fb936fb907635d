// No raw git error ends a Run where the driver or the agent could have mended it.
import { expect, test } from "bun:test";
import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { COMMIT } from "../fakes/harness/agent.ts";
import { each, long } from "../support/each.ts";
import { git } from "../support/git.ts";
import { atFirstPoll, carryOn, commits } from "../support/scenes.ts";
import { until } from "../support/until.ts";
import { ConfinedWorld, ISSUE, World } from "../support/world.ts";

const GH013 = `git ls-tree -r --name-only $new | grep -q '\\.exe$' || exit 0
echo 'error: GH013: Repository rule violations found'; yes '- Review all repository rules' | head -40
echo 'In the commit: Retry once it has timed out, or Authentication failed with HTTP 403'
echo 'File path is restricted: tool.exe'; exit 1`;

test("the agent gets all of GitHub's refusal of a push, whatever that quotes, and may rewrite its commits", async () => {
  await using world = new ConfinedWorld();
  world.repo.onPush(GH013);
  world.agent.script(commits("touch fix tool.exe"), [{ sh: "git rm -q tool.exe; git commit -q --amend --no-edit" }]);
  await world.run("merge", ISSUE);
  expect([world.ending().outcome, world.repo.has("main", "fix")]).toEqual(["merged", true]);
  expect(world.agent.launches()[1].prompt).toMatch(/GH013[\s\S]*restricted: tool\.exe[\s\S]*hook declined/);
});

long("one that it can't mend costs one Repair, shows in full, and needs no Session once a person has", async () => {
  await using world = new ConfinedWorld();
  world.repo.onPush(GH013);
  world.agent.script(commits("touch tool.exe"), [{ say: "The issue asks for that very file." }]);
  await world.run(ISSUE);
  expect((await world.run("show", "7")).stdout).toMatch(
    /> remote: File path is restricted[\s\S]*> The issue asks for that very/,
  );
  world.repo.onPush("true");
  expect([(await carryOn(world)).code, world.agent.launches().length]).toEqual([0, 2]);
});

test("an outage that shows as a refusal is waited out, and so would be minutes of packing", async () => {
  await using world = new World();
  world.repo.onPush("[ -e mended ] || { touch mended; echo 'fatal error in commit_refs'; exit 1; }");
  const real = `'${process.env.THIRDSHIFT_TEST_GIT ?? Bun.which("git")}'`;
  const note = `${real} config http.lowSpeedTime > '${world.agent.folder}/patience'`;
  world.program("git", `[ "$3" != fetch ] || [ "$5" != --no-write-fetch-head ] || ${note}; exec ${real} "$@"`);
  expect([(await world.run(ISSUE)).code, world.agent.launches().length]).toEqual([0, 1]);
  expect(Number(world.agent.lines("patience")[0])).toBeGreaterThanOrEqual(300);
});

each([
  ["left dirty", "true"],
  ["hidden from git status", "git update-index --assume-unchanged package-lock.json"],
  ["staged, beside another", "touch yarn.lock; git add -A"],
])("a lockfile that an install changed, %s, doesn't stop an update and is kept", async (_name, more) => {
  await using world = new ConfinedWorld();
  world.repo.push("main", { "package-lock.json": "1" });
  world.repo.classicStrict = true;
  atFirstPoll(world, (_pull, repo) => repo.push("main", { "package-lock.json": "theirs" }));
  world.agent.script([COMMIT, { sh: `echo installed > package-lock.json; ${more}` }]);
  await world.run("merge", ISSUE);
  expect([world.ending().outcome, world.repo.read("main", "package-lock.json")]).toEqual(["merged", "theirs"]);
  expect(git(world.workspace(), ["show", "stash:package-lock.json"])).toBe("installed");
});

long("tags follow GitHub when they are moved, or replaced by a folder", async () => {
  await using world = new ConfinedWorld();
  const tag = (...args) => git(world.repo.gitDir, ["tag", ...args]);
  for (const name of ["v1", "latest"]) tag(name, "main");
  await world.run(ISSUE);
  world.repo.push("main", { newer: "x" });
  tag("-d", "v1");
  tag("-am", "One", "v1/x", "main");
  tag("-f", "latest", "main");
  world.repo.addIssue(8);
  world.agent.script(commits("{ git describe; git tag --points-at HEAD; git tag | wc -l; } > tags"));
  await world.run("acme/widgets#8");
  expect(world.repo.read("issue-8", "tags").split(/\s+/)).toEqual(["v1/x", "latest", "v1/x", "2"]);
});

long("the user's defaults for new repositories and for protocols don't matter", async () => {
  await using world = new ConfinedWorld();
  Object.assign(world.env, { GIT_DEFAULT_HASH: "sha256", GIT_DEFAULT_REF_FORMAT: "reftable" });
  for (const entry of Object.entries({ "protocol.file.allow": "never", "merge.verifySignatures": "true" })) {
    git(world.dir, ["config", "--file", "user/.gitconfig", ...entry]);
  }
  world.repo.classicStrict = true;
  atFirstPoll(world, (_pull, repo) => repo.push("main", { newer: "x" }));
  expect(await world.run("merge", ISSUE)).toMatchObject({ code: 0, warnings: [] });
});

each(["died", "was stopped"])("a home that is moved after its Run %s carries on there", async (how) => {
  await using world = new ConfinedWorld();
  world.agent.script([COMMIT, { sh: "touch draft" }, { gate: "working" }]);
  const first = world.start(["merge", ISSUE]);
  await world.agent.reaches("working");
  await until(() => world.record().sessions[0].conversation);
  await first.kill(how === "died" ? "SIGKILL" : "SIGINT");
  const old = world.home;
  world.home = world.env.THIRDSHIFT_HOME = join(world.dir, "moved");
  renameSync(old, world.home);
  expect(await world.run("merge", ISSUE)).toMatchObject({ code: 0, warnings: [] });
  expect([world.repo.has("main", "draft"), existsSync(old)]).toEqual([true, false]);
});

each([
  ["deletes .git", "rm -rf .git", 2],
  ["starts a repository of its own", "rm -rf .git; git init -q; git add -A; git commit -qm Fresh", 2],
  ["deletes the remote", "git remote remove origin", 1],
  ["leaves an empty index", ": > .git/index", 1],
  ["marks the repository as bare", "git config core.bare true", 1],
  ["writes settings that git can't read", "printf '[user\\nname: me\\n' >> .git/config", 1],
])("an agent that %s still delivers its work", async (_name, sh, launches) => {
  await using world = new ConfinedWorld();
  world.agent.script([COMMIT, { sh }], commits("true", "Again"));
  await world.run("merge", ISSUE);
  expect([world.ending().outcome, world.repo.has("main", "work.txt"), world.agent.launches().length]).toEqual([
    "merged",
    true,
    launches,
  ]);
  expect(existsSync(world.workspace())).toBe(false);
});

test("so does one that cuts the branch off from its history, once it is told how", async () => {
  await using world = new ConfinedWorld();
  const orphan = "git checkout -q --orphan new; git commit -qm All; git branch -M issue-7";
  world.agent.script([COMMIT, { sh: orphan }], [{ sh: "git reset -q --soft origin/main; git commit -qm Work" }]);
  expect((await world.run("merge", ISSUE)).code).toBe(0);
  expect(world.agent.launches()[1].prompt).toContain("has lost its history");
});
