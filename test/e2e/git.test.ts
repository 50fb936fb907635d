import { expect, test } from "bun:test";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { COMMIT } from "../fakes/harness/agent.ts";
import { each } from "../support/each.ts";
import { git } from "../support/git.ts";
import { ISSUE, PULL, World } from "../support/world.ts";

test("the Workspace starts from the Base branch as it is now, with its tags", async () => {
  await using world = new World();
  world.repo.addIssue(8);
  await world.run("acme/widgets#8");
  git(world.repo.gitDir, ["tag", "v2", world.repo.push("release/2", { fresh: "new" })]);
  world.agent.script([{ sh: "git describe --tags > described && git rev-parse origin/release/2 > base" }, COMMIT]);
  expect((await world.run(ISSUE, "--base", "release/2")).code).toBe(0);
  expect(world.repo.read("issue-7", "described")).toBe("v2");
  expect(world.repo.read("issue-7", "base")).toBe(world.repo.tip("release/2"));
  expect(world.repo.pulls[1].base).toBe("release/2");
  expect((await world.run("acme/widgets#8", "--base", "nope")).stderr).toContain("has no branch nope");
});

test("after a merged and a closed pull request, the next number is used", async () => {
  await using world = new World();
  for (const branch of ["issue-7", "issue-7-branch-2"]) world.repo.push(branch, { [branch]: "x" });
  world.repo.merge(world.repo.addPull("issue-7"));
  world.repo.addPull("issue-7-branch-2").state = "closed";
  world.repo.addPull("issue-7-branch-3", { fork: "stranger/widgets", sha: world.repo.tip("main") });
  await world.run(ISSUE);
  expect(world.record()).toMatchObject({
    issue_branch: "issue-7-branch-3",
    pull_request: expect.stringContaining("/1003"),
  });
});

test("--continue builds on a colleague's branch, adopts its pull request, and leaves the merge to a person", async () => {
  await using world = new World();
  const theirs = world.repo.push("issue-7", { theirs: "x" });
  const pull = world.repo.addPull("issue-7", { draft: true, body: "My notes." });
  const { code, stdout } = await world.run("merge", ISSUE, "--continue");
  expect({ code, stdout }).toEqual({ code: 1, stdout: `${PULL}\n` });
  expect(world.repo.contains("issue-7", theirs)).toBe(true);
  expect(pull).toMatchObject({
    draft: false,
    merged: false,
    body: expect.stringMatching(/^My notes\.[\s\S]*Closes #7/),
  });
  expect(world.record()).toMatchObject({
    outcome: "review required",
    cause: expect.stringContaining("1 commit that no Run"),
  });
});

test("eight Runs starting at once on one repository all get there, each in a repository of its own", async () => {
  await using world = new World({ host: { max_sessions: 8 } });
  const issues = [1, 2, 3, 4, 5, 6, 7, 8];
  for (const issue of issues) world.repo.addIssue(issue);
  world.agent.set({ work: "pwd > mine && git stash -u -q && git stash list | wc -l > stashes && git stash pop -q" });
  const results = await Promise.all(issues.map((issue) => world.run(`acme/widgets#${issue}`)));
  expect(results.map(({ code, warnings }) => [code, ...warnings])).toEqual(issues.map(() => [0]));
  for (const issue of issues) {
    expect(world.repo.read(`issue-${issue}`, "mine")).toEndWith(`issue-${issue}`);
    expect(world.repo.read(`issue-${issue}`, "stashes")).toBe("1");
  }
});

test("a private submodule is checked out, and commits made in it keep the Workspace", async () => {
  await using world = new World();
  const library = world.github.addRepository("acme/library");
  const gitmodules = '[submodule "library"]\n\tpath = library\n\turl = ../library.git\n';
  world.repo.push("main", {
    ".gitmodules": gitmodules,
    library: { submodule: library.push("main", { "lib.txt": "shared" }) },
  });
  world.agent.script([{ sh: "cp library/lib.txt seen && git -C library commit -q --allow-empty -m Inside" }, COMMIT]);
  const { stderr } = await world.run("merge", ISSUE);
  expect(world.record().cause).toContain("moves a submodule to another commit (library)");
  expect(world.repo.read("issue-7", "seen")).toBe("shared");
  expect(stderr).toContain("The Workspace is kept, with commits in a submodule");
});

function addLfsFile(repo) {
  const oid = new Bun.CryptoHasher("sha256").update("old picture").digest("hex");
  repo.lfs.set(oid, Buffer.from("old picture"));
  const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${oid}\nsize 11\n`;
  repo.push("main", { ".gitattributes": "*.png filter=lfs diff=lfs merge=lfs -text\n", "old.png": pointer });
}

test.skipIf(!Bun.which("git-lfs"))("LFS files are checked out, and new ones are uploaded", async () => {
  await using world = new World();
  addLfsFile(world.repo);
  world.agent.script([{ sh: "cat old.png > seen && printf 'new picture' > new.png" }, COMMIT]);
  expect(await world.run(ISSUE)).toMatchObject({ code: 0, warnings: [] });
  expect(world.repo.read("issue-7", "seen")).toBe("old picture");
  expect(world.repo.read("issue-7", "new.png")).toContain("oid sha256:");
  expect([...world.repo.lfs.values()].map((bytes) => Buffer.from(bytes).toString())).toContain("new picture");
});

test("without git-lfs, a repository that needs it is refused", async () => {
  await using world = new World();
  addLfsFile(world.repo);
  world.program("git-lfs", null);
  // git also looks for its helpers beside itself.
  world.program("git", `[ "$3" = lfs ] && exit 1; exec '${Bun.which("git")}' "$@"`);
  expect((await world.run(ISSUE)).stderr).toContain("Install git-lfs");
  expect(world.agent.launches()).toEqual([]);
});

test("a transfer that stalls is given up and tried again", async () => {
  await using world = new World();
  world.env.GIT_HTTP_LOW_SPEED_TIME = "1";
  world.github.once(/git-receive-pack/, () => new Promise(() => {}), world.isPastPreflight);
  const { code, stderr } = await world.run(ISSUE);
  expect(code).toBe(0);
  expect(stderr).toContain("too slow");
});

test("an agent that ends on another branch is told, and that branch is kept rather than delivered", async () => {
  await using world = new World();
  world.agent.script(
    [COMMIT, { sh: "git switch -qc try && touch experiment" }, COMMIT],
    [{ sh: "git switch -q issue-7" }],
  );
  expect((await world.run(ISSUE)).stderr).toContain("kept, with 1 commit not on GitHub");
  expect(world.agent.launches()[1].prompt).toContain("You left issue-7");
  expect(world.repo.has("issue-7", "experiment")).toBe(false);
});

test("kept work is not carried over to another Base branch", async () => {
  await using world = new World();
  world.repo.push("release", { old: "x" });
  world.agent.script([{ sh: "touch draft.txt" }, { fail: "login" }]);
  await world.run(ISSUE);
  expect((await world.run(ISSUE, "--base", "release")).stderr).toContain("didn't begin on release");
});

test("a kept Workspace leaves behind a commit that was forced off the Base branch", async () => {
  await using world = new World();
  const clean = world.repo.tip("main");
  world.repo.push("main", { leaked: "x" });
  world.agent.script([{ sh: "touch draft.txt" }, { fail: "login" }]);
  await world.run(ISSUE);
  git(world.repo.gitDir, ["update-ref", "refs/heads/main", clean]);
  await world.run("merge", ISSUE);
  expect([world.repo.has("main", "draft.txt"), world.repo.has("main", "leaked")]).toEqual([true, false]);
});

test("another branch's tag doesn't keep a Workspace, and safe.bareRepository doesn't stop a Run", async () => {
  await using world = new World();
  git(world.dir, ["config", "--file", "user/.gitconfig", "safe.bareRepository", "explicit"]);
  git(world.repo.gitDir, ["tag", "v1", world.repo.push("release", { old: "x" })]);
  world.repo.addIssue(8);
  await world.run("acme/widgets#8", "--base", "release");
  expect((await world.run(ISSUE)).code).toBe(0);
  expect(existsSync(world.workspace())).toBe(false);
});

test("a submodule on a host that is gone fails the Run, rather than being waited for", async () => {
  await using world = new World();
  using gone = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response(null, { status: 503 }) });
  const gitmodules = `[submodule "library"]\n\tpath = library\n\turl = ${gone.url}library.git\n`;
  world.repo.push("main", { ".gitmodules": gitmodules, library: { submodule: "a".repeat(40) } });
  expect((await world.run(ISSUE)).stderr).toContain("a submodule can't be fetched");
});

each([
  ["an uncommitted file", "echo secret > .env", true],
  ["a stash", "echo more >> work.txt && git stash -q", true],
  ["a commit on another branch", "git branch spare $(git commit-tree -m Spare HEAD^{tree})", true],
  ["only build output", "mkdir -p .git/info build && echo build > .git/info/exclude && touch build/a", false],
])("whether a Workspace with %s is kept", async (_name, sh, kept) => {
  await using world = new World();
  world.agent.script([COMMIT, { sh }], [{ say: "It stays." }]);
  const { code, stderr } = await world.run(ISSUE);
  expect(code).toBe(0);
  expect(existsSync(join(world.workspace(), "work.txt"))).toBe(kept);
  expect(stderr.includes("The Workspace is kept")).toBe(kept);
  expect(world.repo.has("issue-7", ".env")).toBe(false);
});

test("a push rejected because someone else pushed takes their commits in", async () => {
  await using world = new World();
  world.agent.script([COMMIT, { fail: "login" }]);
  await world.run(ISSUE);
  let theirs = "";
  world.github.once(
    /service=git-receive-pack/,
    (_line, proceed) => {
      theirs = world.repo.push("issue-7", { theirs: "x" });
      return proceed();
    },
    world.isPastPreflight,
  );
  expect((await world.run(ISSUE)).code).toBe(0);
  expect(world.repo.contains("issue-7", theirs)).toBe(true);
  expect(world.repo.has("issue-7", "fix-7.txt")).toBe(true);
});

test("what a person removed by a forced push is never brought back", async () => {
  await using world = new World();
  world.agent.script(
    [{ sh: "touch broken leaked" }, COMMIT],
    [{ gate: "repairing" }, { sh: "git rm -q broken" }, COMMIT],
  );
  const run = world.start([ISSUE]);
  await world.agent.reaches("repairing");
  const rewritten = world.repo.push("issue-7", { clean: "x" }, "main");
  world.agent.open("repairing");
  expect((await run.done).stderr).toContain("someone rewrote the history of issue-7");
  expect(world.repo.tip("issue-7")).toBe(rewritten);
  expect(existsSync(world.workspace())).toBe(true);
});

test("a full disk is waited out", async () => {
  await using world = new World();
  const full = world.write("full", "");
  world.program(
    "git",
    `[ "$3" = fetch ] && [ -e '${full}' ] && { echo 'fatal: No space left on device' >&2; exit 128; }; exec '${Bun.which("git")}' "$@"`,
  );
  const run = world.start([ISSUE]);
  await world.waitsFor(/disk .* is full/);
  rmSync(full);
  expect((await run.done).code).toBe(0);
});
