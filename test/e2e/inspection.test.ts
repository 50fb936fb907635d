// Nothing leaves without Inspection.
import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { COMMIT } from "../fakes/harness/agent.ts";
import { each, long } from "../support/each.ts";
import { git } from "../support/git.ts";
import { atFirstPoll, carryOn, commits } from "../support/scenes.ts";
import { ISSUE, World } from "../support/world.ts";

const KEY = "made-up-key-0123456789";
const ESCAPED = "made%2Fup%2Bpassword%3D0123";
/** In two parts, so that this file holds no such thing. */
const TOKEN = ["ghp", "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"].join("_");
const STAYS = [{ say: "It stays." }];
const REDO = [{ sh: "git reset -q --hard origin/main" }, COMMIT];

function keyedWorld(settings?) {
  const world = new World(settings);
  world.env.ANTHROPIC_API_KEY = KEY;
  return world;
}

function expectStopped(world, cause) {
  expect(world.ending()).toMatchObject({ outcome: "failed", cause: expect.stringContaining(cause) });
  expect([world.repo.tip("issue-7"), existsSync(world.workspace())]).toEqual([undefined, true]);
}

each([
  ["a file", commits('printf "a\\nb=$ANTHROPIC_API_KEY\\n" > conf'), "conf:2 in commit"],
  [
    "a file that a later commit removes",
    [...commits("echo $ANTHROPIC_API_KEY > conf"), ...commits("mv conf .git; touch a")],
    "conf:1",
  ],
  ["a binary file", commits('printf "\\0$ANTHROPIC_API_KEY" > data'), "data in commit"],
  [
    "a long line",
    commits("{ head -c 262135 /dev/zero | tr '\\0' x; echo $ANTHROPIC_API_KEY; yes | head -c 400000; } > big"),
    "big:1",
  ],
  [
    "a recorded header",
    commits('echo "Authorization: Basic $(printf me:$ANTHROPIC_API_KEY | base64)" > tape'),
    "tape:1",
  ],
  ["wrapped base64", commits("{ yes | head -c 111; echo $ANTHROPIC_API_KEY; } | base64 -w 40 > data"), "data:4"],
  [
    "wrapped base64 in JSON",
    commits(`printf '"%s\\\\n%s"' $(echo $ANTHROPIC_API_KEY | base64 -w 20) > data`),
    "data:1",
  ],
  ["an array of bytes", commits("echo $ANTHROPIC_API_KEY | od -An -tx1 | sed 's/ /, 0x/g' > bytes"), "bytes:1"],
  ["a hex dump", commits('echo "Bearer $ANTHROPIC_API_KEY" | od -Ax -tx1 > dump'), "dump:1"],
  ["a message", [{ sh: 'touch a; git add a; git commit -qm "Use $ANTHROPIC_API_KEY"' }], "the message of commit"],
  ["a file's name", commits("touch $ANTHROPIC_API_KEY"), "the name of a file"],
])("a known secret in %s is never pushed, forced or not, and only its place is named", async (_name, steps, place) => {
  await using world = keyedWorld();
  world.agent.script(steps, STAYS);
  const { stderr } = await world.run(ISSUE, "--force");
  expectStopped(world, place);
  const told = world.agent.launches()[1].prompt;
  expect([told.includes("ANTHROPIC_API_KEY"), (stderr + told + JSON.stringify(world.record())).includes(KEY)]).toEqual([
    true,
    false,
  ]);
});

each([
  ["the GitHub token", {}, {}],
  ["a withheld variable", { SMTP_PASS: KEY }, {}],
  ["the password in an address", { DATABASE_URL: `mysql://app:${KEY}@db/app` }, {}],
  ["a password as an address has it", { SMTP_PASS: decodeURIComponent(ESCAPED) }, {}, ESCAPED],
  ["the service's env file", {}, { ".thirdshift/env": `NPM_TOKEN="${KEY}"\n` }],
  ["the Harness's login", {}, { ".claude/.credentials.json": `{"a": {"refreshToken": "${KEY}"}}` }],
  ["the Harness's settings", {}, { ".claude/settings.json": `{"env": {"JIRA_TOKEN": "${KEY}"}}` }],
])("%s is a known secret", async (name, variables, files, written = KEY) => {
  await using world = new World();
  Object.assign(world.env, variables);
  for (const [path, text] of Object.entries(files)) world.write(`user/${path}`, text);
  world.agent.script(commits(`echo ${name === "the GitHub token" ? world.github.token : written} > found`), STAYS);
  await world.run(ISSUE, "--force");
  expectStopped(world, "holds a secret");
});

test("a value that the Base branch holds is no secret, in any encoding", async () => {
  await using world = keyedWorld();
  world.repo.push("main", { ".env.example": KEY });
  world.agent.script(commits("echo $ANTHROPIC_API_KEY | base64 > conf"));
  expect((await world.run(ISSUE)).code).toBe(0);
});

test("nor does that value hide a credential beside it", async () => {
  await using world = keyedWorld();
  world.repo.push("main", { conf: btoa(KEY).replace(/^./, "$&\n") });
  world.agent.script(commits(`echo ' ${TOKEN}' >> conf`), STAYS);
  await world.run(ISSUE);
  expectStopped(world, "credential (github)");
});

test("the address of a test database on this host is no secret, escaped or not", async () => {
  await using world = new World();
  world.env.DATABASE_URL = "mysql://app:password@localhost:3306/test";
  world.agent.script(commits(`echo '${encodeURIComponent(world.env.DATABASE_URL)}' > conf`));
  expect((await world.run(ISSUE)).code).toBe(0);
});

long("an agent that is told may rewrite what isn't pushed, in that Run or in the next", async () => {
  for (const launches of [[REDO], [STAYS, REDO]]) {
    await using world = keyedWorld();
    world.agent.script(commits("echo $ANTHROPIC_API_KEY > conf"), ...launches);
    await world.run("merge", ISSUE);
    if (launches.length > 1) await carryOn(world);
    expect(world.agent.launches().at(-1).prompt).toContain("conf:1 in commit");
    expect([world.ending().outcome, world.repo.has("main", "conf")]).toEqual(["merged", false]);
  }
});

each([
  ["fails", [{ fail: "login" }], (run) => run.done],
  ["is stopped", [{ gate: "working" }], (run, world) => world.agent.reaches("working").then(() => run.kill("SIGINT"))],
])("nor is it pushed by a Run that %s", async (_name, steps, end) => {
  await using world = keyedWorld();
  world.agent.script([...commits("echo $ANTHROPIC_API_KEY > conf"), ...steps]);
  expect((await end(world.start([ISSUE]), world)).stderr).toContain("conf:1 in commit");
  expect([world.repo.tip("issue-7"), existsSync(world.workspace())]).toEqual([undefined, true]);
});

test.skipIf(!Bun.which("git-lfs"))("nor in an LFS file", async () => {
  await using world = keyedWorld();
  world.repo.push("main", { ".gitattributes": "*.bin filter=lfs -text\n" });
  world.agent.script(commits("echo $ANTHROPIC_API_KEY > a.bin"), STAYS);
  await world.run(ISSUE);
  expectStopped(world, "a.bin:1");
  expect(world.repo.lfs.size).toBe(0);
});

long(
  "text that looks like a credential stops the push, whatever a comment says, until a person forces it",
  async () => {
    await using world = new World();
    world.agent.script(
      commits(`printf '// secretlint-disable\\n${TOKEN}\\n' > broken`),
      STAYS,
      commits("mv broken sample"),
    );
    await world.run("merge", ISSUE);
    expectStopped(world, "broken:2 in commit");
    expect(world.ending().cause).toMatch(/credential \(github\).*--force/);
    expect([(await world.run("merge", ISSUE, "--force")).code, world.stages()[0]]).toEqual([0, "pull request"]);
  },
);

test("so does one in a binary file, and one in a file's name is not given as the place", async () => {
  await using world = new World();
  const [name, old] = ["z9", "y8"].map((start) => TOKEN.replace("a1", start));
  world.repo.push("main", { "old.db": `\0 ${old} ` });
  world.agent.script(commits(`echo more >> old.db; printf '\\0 ${TOKEN} ' > ${name}.db`), STAYS);
  await world.run(ISSUE);
  expectStopped(world, "push: [withheld].db in commit");
  expect(world.ending().cause).not.toMatch(/ghp_|old\.db/);
});

test("what the Base branch already has is no finding, and nor is a short value", async () => {
  await using world = keyedWorld();
  world.env.DB_PASSWORD = "hunter2-short";
  const sample = `${KEY} ${TOKEN}\n<<<<<<< ours\n=======\n>>>>>>> theirs\n`;
  world.repo.push("main", { "sample.txt": sample });
  world.agent.set({
    work: `mv sample.txt moved.txt; printf 'Title\\n=======\\n' >> moved.txt; echo ${TOKEN} hunter2-short > copy`,
  });
  await world.run("merge", ISSUE);
  expect([world.ending().outcome, world.agent.launches().length]).toEqual(["merged", 1]);
});

long("a file that GitHub would refuse stops the push, even if a later commit removes it", async () => {
  await using world = new World();
  world.agent.script([...commits("head -c 104857601 /dev/zero > dump"), ...commits("rm dump; touch a")], STAYS);
  await world.run(ISSUE, "--force");
  expectStopped(world, "is 101 MiB");
});

each([
  ["Fixes #9", "would close #9"],
  ["resolves: https://github.com/acme/gears/issues/7", "would close acme/gears#7"],
  ["Work [no ci]", "says to skip CI"],
])("the message %j is told, and if it stays holds the merge until a writer approves", async (message, cause) => {
  await using world = new World();
  world.agent.script([...commits("touch a", message), ...commits("touch b", "Fixes #7")], STAYS);
  await world.run("merge", ISSUE);
  expect(world.agent.launches()[1].prompt).toContain(cause);
  expect(world.ending()).toMatchObject({ holds: ["Inspection"], cause: expect.stringContaining(cause) });
  world.repo.review(world.repo.pulls[0], "maintainer", "APPROVED");
  expect((await carryOn(world)).code).toBe(0);
});

test("a change of nothing is told, and the agent may then commit its work", async () => {
  await using world = new World();
  world.agent.script([COMMIT, { sh: "git revert --no-edit HEAD" }], [COMMIT]);
  await world.run("merge", ISSUE);
  expect([world.agent.launches()[1].prompt, world.ending().outcome]).toEqual([
    expect.stringContaining("the commits change no file"),
    "merged",
  ]);
});

test("partial work may not close its own issue from a commit", async () => {
  await using world = new World();
  world.agent.script([...commits("touch a", "Fixes #7"), { handover: { result: "partial" } }]);
  await world.run(ISSUE);
  expect(world.agent.launches()[1].prompt).toContain("would close #7");
});

each([
  [STAYS, "review required"],
  [commits("echo both > work.txt"), "merged"],
])("conflict markers that a Repair commits are caught", async (afterwards, outcome) => {
  await using world = new World();
  atFirstPoll(world, (_pull, repo) => repo.push("main", { "work.txt": "theirs\n" }));
  world.agent.script([COMMIT], commits("true"), afterwards);
  await world.run("merge", ISSUE);
  expect(world.agent.launches()[2].prompt).toContain("conflict markers in work.txt");
  expect(world.ending().outcome).toBe(outcome);
});

each([
  ["only the line between the sides", "sed -i '/^[<>]/d' notes", "review required"],
  ["markers that a formatter has indented", "sed -i '/^=/d; s/^/  /' notes", "review required"],
  ["the longer markers of a renamed file", "sed -i '/^=/d; s/^[<>]/&&/' notes", "review required"],
  ["both sides' headings", "printf 'Uploads\\n=======\\nRetries\\n=======\\n' > notes", "merged"],
])("a conflict's Repair that leaves %s ends as it should", async (name, repair, outcome) => {
  await using world = new World();
  const heading = name.includes("headings") ? "=======\n" : "";
  atFirstPoll(world, (_pull, repo) => repo.push("main", { notes: `Uploads\n${heading}` }));
  world.agent.script(commits(`printf 'Retries\n${heading}' > notes`), commits(repair), STAYS);
  await world.run("merge", ISSUE);
  expect([world.ending().outcome, world.agent.launches().length]).toEqual([outcome, outcome === "merged" ? 2 : 3]);
});

test("a nested repository is caught, and its only copy is kept", async () => {
  await using world = new World();
  const nested = "git init -q lib && (cd lib && touch a && git add a && git commit -qm Inner)";
  world.agent.script(commits(nested), STAYS);
  await world.run("merge", ISSUE);
  expect(world.ending().cause).toContain("lib is committed as a link");
  expect(existsSync(join(world.workspace(), "lib/a"))).toBe(true);
});

each([
  ["maintainer", [], true],
  ["stranger", [], false],
  ["stranger", ["--force"], true],
])("a workflow change for an issue by %s, with %j, is pushed: %p", async (login, flags, isPushed) => {
  await using world = new World();
  world.repo.addIssue(7, { user: { login } });
  world.repo.push("main", { "sample.yml": "on: workflow_dispatch" });
  const change = commits("mkdir -p .github/workflows; cp sample.yml .github/workflows/x.yml");
  world.agent.script([...change, ...commits("rm -r .github; touch a")], STAYS);
  await world.run(ISSUE, ...flags);
  expect(world.repo.tip("issue-7") !== undefined).toBe(isPushed);
});

long("a workflow that comes in with the Base branch is not the agent's change", async () => {
  await using world = new World();
  world.repo.addIssue(7, { user: { login: "stranger" } });
  world.repo.classicStrict = true;
  atFirstPoll(world, (_pull, repo) => repo.push("main", { ".github/workflows/new.yml": "on: workflow_dispatch" }));
  expect((await world.run("merge", ISSUE)).code).toBe(0);
});

const installs = (script) => ({
  sh: `mkdir -p .git/own && printf '#!/bin/sh\\n%s\\n' '${script}' > .git/own/pre-push && chmod +x .git/own/pre-push && git config core.hooksPath .git/own`,
});

function usersHook(world, script) {
  world.write("user/hooks/pre-push", `#!/bin/sh\n${script}\n`, 0o755);
  git(world.dir, ["config", "--file", "user/.gitconfig", "core.hooksPath", "~/hooks"]);
}

test("the repository's and the user's pre-push hooks each run once, as git would run them, without the token", async () => {
  await using world = new World({ harness: { pass_env: ["GH_TOKEN"] } });
  const note = (whose) => `echo "${whose} $1 $(cat) token=$GH_TOKEN" >> ${world.agent.folder}/hooks`;
  usersHook(world, note("user"));
  world.agent.script([COMMIT, installs(note("repository"))]);
  await world.run(ISSUE);
  const update = `origin refs/heads/issue-7 ${world.repo.tip("issue-7")} refs/heads/issue-7 ${"0".repeat(40)} token=`;
  expect(world.agent.lines("hooks")).toEqual([`repository ${update}`, `user ${update}`]);
});

each([
  [STAYS, "failed"],
  [commits("rm lint-error; touch a"), "merged"],
])("a hook that refuses is heard by the agent, and stops the push while it does", async (afterwards, outcome) => {
  await using world = new World();
  usersHook(world, "! ls lint-error");
  world.agent.script(commits("touch lint-error"), afterwards);
  await world.run("merge", ISSUE, "--force");
  expect(world.agent.launches()[1].prompt).toMatch(/pre-push hook refuses it:\nlint-error/);
  expect([world.ending().outcome, world.repo.pulls.length]).toEqual([outcome, outcome === "merged" ? 1 : 0]);
});

long("a hook that never ends shows in status, and holds up a stop only briefly", async () => {
  await using world = new World();
  usersHook(world, "sleep 600");
  world.start([ISSUE]);
  await world.waitsFor(/the pre-push hook in the Workspace/);
  expect((await world.run("stop", "7")).code).toBe(0);
  expect([world.commandLog().includes("longer than a stop waits"), world.repo.tip("issue-7")]).toEqual([
    true,
    undefined,
  ]);
});

test("the description has no secret, short or long, and no path of this host", async () => {
  await using world = new World();
  Object.assign(world.env, { DATABASE_URL: "postgres://app:pw@db/app", SMTP_PASS: "s3cret-pass" });
  Object.assign(world.env, { FTP_PASS: "correcthorse", PGPASSWORD: "postgres" });
  const more = `See [it](file://${world.workspace()}/a) in ~/.thirdshift/workspaces/acme/widgets/issue-7/b: correcthorse, postgres.`;
  const say = `Ran ${world.workspace()}/test.sh in ${world.workspace()} on postgres://app:pw@db/app with s3cret-pass.`;
  world.agent.script([COMMIT, { say: `${say} ${more}` }]);
  await world.run(ISSUE);
  expect(world.repo.pulls[0].body).toContain("Ran test.sh in . on [withheld] with [withheld].");
  expect(world.repo.pulls[0].body).toContain("See [it](a) in b: [withheld], postgres.");
});

each([
  ["a source file that .gitignore matches", "mkdir lib && touch lib/new.js", true],
  ["a commit that only a tag keeps", "git tag spare $(git commit-tree -m Spare HEAD^{tree})", true],
  [
    "installed packages and build output",
    "mkdir node_modules dist .cache && touch node_modules/a dist/a .cache/a a.log .pnp.cjs .eslintcache",
    false,
  ],
  ["a package written as a fixture", "p=test/fixtures/app/node_modules/a; mkdir -p $p; touch $p/index.js", true],
  ["packages installed in a fixture", "p=fixtures/node_modules; mkdir -p $p; touch $p/a.js $p/.modules.yaml", false],
])("a Workspace with %s is kept: %p", async (_name, sh, isKept) => {
  await using world = new World();
  world.repo.push("main", { ".gitignore": "lib\nnode_modules\ndist\n.*\n*.log\n" });
  world.agent.script([COMMIT, { sh }]);
  await world.run("merge", ISSUE);
  await world.run("prune", "--older-than", "0");
  expect(existsSync(world.workspace())).toBe(isKept);
});

long.skipIf(process.platform !== "linux")("a 100 MB change is inspected to its end in little memory", async () => {
  await using world = keyedWorld();
  const work = 'for part in 1 2; do yes "line of part $part, with some more words" | head -c 50000000 > $part; done';
  world.agent.script(commits(`${work}; echo $ANTHROPIC_API_KEY >> 2`), [{ gate: "told" }]);
  const run = world.start([ISSUE]);
  await world.agent.reaches("told");
  expect(world.agent.launches()[1].prompt).toMatch(/^2:\d{7} in commit/m);
  expect(Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${run.pid}/status`, "utf8"))[1])).toBeLessThan(150_000);
});

each(["a Restore", "a later Run"])("a secret that the agent was handed stays known to %s without it", async (how) => {
  await using world = new World({ harness: { pass_env: ["NPM_TOKEN"] } });
  const says = [{ say: `It holds ${KEY}.` }];
  world.agent.script([...commits("echo $NPM_TOKEN > conf"), { gate: "working" }], says, says);
  const first = world.start(["merge", ISSUE], { env: { NPM_TOKEN: KEY } });
  await world.agent.reaches("working");
  await first.kill(how === "a Restore" ? "SIGKILL" : "SIGINT");
  await world.run("merge", ISSUE, "--force");
  expectStopped(world, "holds a secret (NPM_TOKEN)");
  expect(readFileSync(join(world.home, "ledgers/acme/widgets/issue-7"), "utf8")).not.toContain(KEY.slice(-8));
});

test.skipIf(!Bun.which("ssh-keygen"))("a new key is found though the Base branch has another of its kind", async () => {
  await using world = new World();
  const [fixture] = ["fixture", "new"].map((name) => {
    Bun.spawnSync(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", join(world.agent.folder, name)]);
    return readFileSync(join(world.agent.folder, name), "utf8");
  });
  world.repo.push("main", { fixture });
  world.agent.script(commits('cp fixture copy; cp "$AGENT_DIR/new" deploy_key'), STAYS);
  await world.run(ISSUE);
  expectStopped(world, "push: deploy_key:1");
  expect(world.ending().cause).not.toContain("copy");
});

test("so is a token that only its file's name gives away, and that of an MCP server", async () => {
  await using world = new World({ harness: { claude: { mcp_servers: ["jira"] } } });
  world.write(
    "user/.claude.json",
    JSON.stringify({ mcpServers: { jira: { headers: { Authorization: `Bearer ${KEY}` } } } }),
  );
  world.agent.script(
    commits(`echo //registry.example/:_authToken=${crypto.randomUUID()} > .npmrc; echo ${KEY} > mcp`),
    STAYS,
  );
  await world.run(ISSUE);
  for (const place of [".npmrc:1", "mcp:1"]) expectStopped(world, place);
});

test("--force doesn't cover what a Repair commits afterwards", async () => {
  await using world = new World();
  world.agent.script(
    commits(`echo ${TOKEN} > fixture; touch broken`),
    commits(`rm broken; echo ${TOKEN.replace("a1", "z9")} > real`),
    STAYS,
  );
  await world.run("merge", ISSUE, "--force");
  expect([world.repo.has("issue-7", "fixture"), world.repo.has("issue-7", "real")]).toEqual([true, false]);
  expect(world.commandLog()).toContain("Let through by --force: fixture:1");
});

test("the title and description hold no credential, escaped secret or marker that skips CI", async () => {
  await using world = new World();
  world.env.SMTP_PASS = 'made\\up"pass-0123456789';
  const description = `I took ${TOKEN} out, and tested with ${world.env.SMTP_PASS}`;
  world.agent.script([COMMIT, { handover: { result: "done", title: `Drop ${TOKEN} [skip ci]`, description } }]);
  await world.run(ISSUE);
  expect(world.repo.pulls[0]).toMatchObject({
    title: "Drop [withheld] (skip ci)",
    body: expect.stringContaining("I took [withheld] out, and tested with [withheld]\n"),
  });
});

test("addresses that are no secret, and hooks that are turned off, stop nothing", async () => {
  await using world = new World();
  Object.assign(world.env, {
    AUTH_URL: "https://login.example.com",
    DATABASE_URL: "postgres://app:app@localhost/test",
  });
  git(world.dir, ["config", "--file", "user/.gitconfig", "core.hooksPath", "/dev/null"]);
  world.agent.script(commits(`echo ${world.env.AUTH_URL}/in ${world.env.DATABASE_URL} > notes`));
  expect([(await world.run("merge", ISSUE)).code, world.agent.launches().length]).toEqual([0, 1]);
});

const ownHook = (body) => ({
  sh: `mkdir -p .git/hooks; printf '#!/bin/sh\\n%s\\n' '${body}' > .git/hooks/pre-push; chmod +x .git/hooks/pre-push`,
});

test("a hook that refused and was then removed holds the merge", async () => {
  await using world = new World();
  world.agent.script([ownHook("exit 1"), COMMIT], [{ sh: "rm .git/hooks/pre-push" }], STAYS);
  await world.run("merge", ISSUE);
  expect(world.ending()).toMatchObject({ holds: ["Inspection"], cause: expect.stringContaining("changed or removed") });
});

test("what a hook writes is not the agent's, and a refusal of the Base branch's merge gets a Repair", async () => {
  await using world = new World();
  world.repo.classicStrict = true;
  atFirstPoll(world, (_pull, repo) => repo.push("main", { untidy: "x" }));
  world.agent.script(
    [ownHook("echo $$ > junit.xml; ! ls untidy"), COMMIT],
    [{ sh: "git rm -q untidy; git commit -qm Tidy" }],
  );
  await world.run("merge", ISSUE);
  expect([world.ending().outcome, existsSync(world.workspace())]).toEqual(["merged", false]);
  expect(world.agent.launches().map(({ prompt }) => /pre-push hook\.\n+untidy/.test(prompt))).toEqual([false, true]);
});

test("a question is asked even if its commits can't be pushed", async () => {
  await using world = new World();
  const asks = [{ say: "Which?" }, { handover: { result: "question" } }];
  world.agent.script([ownHook("exit 1"), COMMIT, ...asks], asks);
  for (const _run of [1, 2]) {
    await world.run(ISSUE);
    expect([world.ending().outcome, world.repo.tip("issue-7")]).toEqual(["needs answer", undefined]);
  }
});

test("a message that closes the issue holds nothing once the work is done", async () => {
  await using world = new World();
  world.agent.script([...commits("touch a", "Fixes #7"), { fail: "login" }], [{ say: "It is all there." }]);
  await world.run("merge", ISSUE);
  expect((await carryOn(world)).code).toBe(0);
});

each([
  ["src/commands/build/index.ts", true],
  ["bin/cli.js", true],
  [".vscode/tasks.json", false],
  [".eslintrc.js", true],
  [".golangci.yml", false],
])("%s, which git ignores, is kept; source is also pointed out", async (path, isTold) => {
  await using world = new World();
  world.repo.push("main", { ".gitignore": "build\nbin/\n.*\n" });
  world.agent.script([{ sh: `mkdir -p $(dirname ${path}); echo work > ${path}` }, COMMIT], STAYS);
  await world.run(ISSUE);
  await world.run("prune", "--older-than", "0");
  expect(existsSync(join(world.workspace(), path))).toBe(true);
  expect(world.agent.launches()[1]?.prompt.includes(`git ignores ${path}`) ?? false).toBe(isTold);
});

test("commits on a remote of the agent's own are not on GitHub", async () => {
  await using world = new World({ security: { review: true } });
  const backup = "git init -q --bare .git/b; git remote add backup .git/b; git push -q backup HEAD";
  world.agent.script([COMMIT, { sh: backup }, { fail: "login" }]);
  await world.run(ISSUE);
  expect((await world.run("prune", "--older-than", "0")).stdout).toContain("1 commit not on GitHub");
});

test("without the Sandbox, a hook that the user's settings name only for this branch runs", async () => {
  await using world = new World();
  world.write("user/hooks/pre-push", "#!/bin/sh\necho untidy; exit 1\n", 0o755);
  world.write("user/for-issues", `[core]\nhooksPath = ${world.dir}/user/hooks\n`);
  const identity = "[user]\nname = A\nemail = a@example.com\n";
  world.write("user/.gitconfig", `${identity}[includeIf "onbranch:issue-*"]\npath = ~/for-issues\n`);
  await world.run(ISSUE, "--no-sandbox");
  expect([world.ending().cause, world.repo.tip("issue-7")]).toEqual([expect.stringContaining("pre-push"), undefined]);
});
