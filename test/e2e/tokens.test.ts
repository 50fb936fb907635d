// Each kind of token, with its real limits.
import { expect, test } from "bun:test";
import { readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { COMMIT } from "../fakes/harness/agent.ts";
import { each, long } from "../support/each.ts";
import { git } from "../support/git.ts";
import { commits, justBefore, polls, requires } from "../support/scenes.ts";
import { until } from "../support/until.ts";
import { CAN_CONFINE, ConfinedWorld, ISSUE, ROOT, World } from "../support/world.ts";

function asApp(world, path = "user/app.pem") {
  const app = world.github.addApp();
  world.configure({ github: { app_id: app.id, app_key_file: world.write(path, app.privateKey) } });
  return app;
}

function byCommand(world, token) {
  world.configure({ github: { token_command: `cat '${world.write("token", `${token.value}\n`)}'` } });
  return token;
}

function fineGrained(world, permissions?) {
  world.env.GH_TOKEN = world.github.addToken("fine-grained", { permissions }).value;
}

const KINDS = {
  "a classic token": (world) => Object.assign(world.env, { GH_TOKEN: world.github.addToken("classic").value }),
  "a fine-grained one": (world) => fineGrained(world),
  "gh's login": (world) => world.program("gh", `echo ${world.github.addToken("classic").value}`),
  "a command's, as Actions has": (world) => byCommand(world, world.github.addToken("installation")),
  "an App": (world) => asApp(world),
};

function withoutToken(settings?) {
  const world = new ConfinedWorld(settings);
  world.env.GH_TOKEN = undefined;
  world.github.tokens[0].expiresAt = 0;
  return world;
}

function everythingStored(world) {
  const files = [...new Bun.Glob("{logs,ledgers}/**").scanSync({ cwd: world.home, absolute: true })];
  return files.map((path) => readFileSync(path, "utf8")).join("\n");
}

each(Object.keys(KINDS))(
  "%s takes an issue through a Repair to a merge, and no agent or file gets it",
  async (kind) => {
    await using world = withoutToken();
    KINDS[kind](world);
    world.repo.rules.push(requires("test", 15368));
    world.agent.set({ work: "touch broken fixed" });
    expect(await world.run("merge", ISSUE)).toMatchObject({ code: 0, warnings: [] });
    expect([world.repo.has("main", "fixed"), world.repo.issues.get(7).state]).toEqual([true, "closed"]);
    expect(world.agent.launches()[1].prompt).toContain("remove the file named broken");
    expect(everythingStored(world) + JSON.stringify(world.agent.launches())).not.toContain(
      world.github.tokens.at(-1).value,
    );
    expect((await world.run("doctor", "acme/widgets")).code).toBe(0);
  },
);

test("a fine-grained token merges only once GitHub says that the checks which it can't read have passed", async () => {
  await using world = withoutToken();
  fineGrained(world);
  world.repo.rules.push(requires("required elsewhere"));
  world.repo.ci = (commit) => [
    commit.workflow({ jobs: { test: "success" } }),
    commit.check("optional elsewhere", "in_progress"),
  ];
  const run = world.start(["merge", ISSUE]);
  for (const name of ["required elsewhere", "optional elsewhere"]) {
    await world.waitsFor(/every check has passed/);
    await polls(world);
    expect(world.repo.merges).toEqual([]);
    world.repo.commit(world.repo.tip("issue-7")).check(name, "success");
  }
  expect([(await run.done).code, world.github.count(/check-runs/)]).toEqual([0, 1]);
});

test("and leaves it to a person if they never do", async () => {
  await using world = withoutToken({ ci: { timeout_minutes: 0.005 } });
  fineGrained(world);
  world.repo.ci = (commit) => [commit.workflow({ jobs: { test: "success" } }), commit.check("elsewhere", "failure")];
  await world.run("merge", ISSUE);
  expect(world.ending()).toMatchObject({
    holds: ["unfinished CI"],
    cause: expect.stringContaining("only Actions and statuses"),
  });
});

each([
  [
    "a token that can only read",
    (world) => fineGrained(world, { contents: "read" }),
    /can't push .*not granted.*Contents/,
  ],
  [
    "one that can't open pull requests",
    (world) => fineGrained(world, { pull_requests: "read" }),
    /write access to Pull requests/,
  ],
  [
    "one that can't read Actions",
    (world) => fineGrained(world, { actions: undefined }),
    /can't read the workflow runs.*Actions/,
  ],
  [
    "an App that can't open pull requests",
    (world) => Object.assign(asApp(world).granted, { pull_requests: "read" }),
    /Pull requests/,
  ],
  [
    "an App that can't read checks",
    (world) => Object.assign(asApp(world).granted, { checks: undefined }),
    /can't read the check runs/,
  ],
  ["one that can't read issues", (world) => fineGrained(world, { issues: undefined }), /access to Issues/],
  [
    "Actions' token, read-only for pull requests",
    (world) =>
      byCommand(
        world,
        world.github.addToken("installation", {
          permissions: { contents: "write", issues: "write", pull_requests: "read" },
        }),
      ),
    /write access to Pull requests/,
  ],
  ["an App that isn't installed there", (world) => asApp(world).installedOn.shift(), /not installed on acme\/widgets/],
  ["another App's id", (world) => asApp(world).id++, /gets no token.*github\.app_id/],
  [
    "a key that isn't one",
    (world) => [asApp(world), world.write("user/app.pem", "oops")],
    /app_key_file.*not a private key/,
  ],
  [
    "a command that fails",
    (world) => world.configure({ github: { token_command: "echo sealed ghs_new.1 >&2; exit 3" } }),
    /exited with 3.*sealed \[withheld\]$/m,
  ],
  [
    "single sign-on",
    (world) => byCommand(world, world.github.addToken("classic", { lacksSso: true })),
    /https:\/\/github\.com\/orgs\/acme\/sso\?authorization_request=A1/,
  ],
])("%s is refused before any Session, by a Run and by doctor", async (_name, arrange, message) => {
  await using world = withoutToken();
  arrange(world);
  expect(await world.run(ISSUE)).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  expect(await world.run("doctor", "acme/widgets")).toMatchObject({ code: 1, stdout: expect.stringMatching(message) });
  expect([world.agent.launches(), world.records(), world.repo.pulls]).toEqual([[], [], []]);
});

test("an App's token is narrowed, whatever the clocks say, and it commits as itself where git has no identity", async () => {
  await using world = withoutToken();
  const app = asApp(world);
  world.write("user/app.pem", `\ufeff${app.privateKey.replaceAll("\n", "\\n")}\r\n`);
  world.write("user/.gitconfig", "");
  world.github.clockMs = -20 * 60_000;
  app.granted.actions = "read";
  expect((await world.run(ISSUE)).code).toBe(0);
  expect(app.minted).toMatchObject([
    { repositories: ["acme/widgets"], permissions: { actions: "read", contents: "write" } },
  ]);
  expect(app.minted[0].permissions.administration).toBeUndefined();
  const docs = readFileSync(join(ROOT, "docs/tokens.md"), "utf8").toLowerCase();
  for (const [name, level] of Object.entries({ ...app.minted[0].permissions, actions: "write" }))
    expect(docs).toContain(`${name.replace("_", " ")}: ${level}`);
  expect(git(world.repo.gitDir, ["log", "-1", "--format=%ae", "issue-7"])).toBe(
    "9001+night-shift[bot]@users.noreply.github.com",
  );
  expect((await world.run("doctor")).stdout).toMatch(/ok +token +the App night-shift/);
});

long("it is renewed before it expires, and each one is taken out of every log", async () => {
  await using world = withoutToken();
  const app = asApp(world);
  app.lifetimeMs = 2000;
  world.agent.script([{ gate: "working" }, { sh: 'cat "$AGENT_DIR/tokens"' }, COMMIT]);
  const run = world.start(["merge", ISSUE]);
  await world.agent.reaches("working");
  const before = app.minted.length;
  await until(() => app.minted.length > before + 1);
  world.write(
    "agent/tokens",
    app.minted
      .slice(0, -1)
      .map(({ value }) => value)
      .join("\n"),
  );
  app.lifetimeMs = 3_600_000;
  world.agent.open("working");
  expect((await run.done).code).toBe(0);
  expect(everythingStored(world)).toContain("[withheld]\\n[withheld]");
  expect(everythingStored(world)).not.toContain("ghs_");
});

each([
  ["git", /^POST .*git-receive-pack/],
  ["the API", /^POST .*pulls/],
])("a command is asked again once %s has rejected its token", async (_name, call) => {
  await using world = withoutToken();
  const first = byCommand(world, world.github.addToken("installation"));
  justBefore(world, call, () => {
    first.expiresAt = 0;
    byCommand(world, world.github.addToken("installation"));
  });
  expect([(await world.run("merge", ISSUE)).code, world.agent.launches().length]).toEqual([0, 1]);
});

long("a token that expires midway leaves the Run restorable, and a person is told once", async () => {
  await using world = new World({ notify: { command: "echo told >> told" } });
  justBefore(world, /^POST .*pulls/, () => Object.assign(world.github.tokens[0], { expiresAt: 0 }));
  await world.run("merge", ISSUE);
  expect(world.record()).toMatchObject({
    outcome: null,
    suspended: { needs_person: true, reason: expect.stringContaining("401") },
  });
  expect((await world.run("restore")).code).toBe(1);
  world.env.GH_TOKEN = world.github.addToken("classic").value;
  await world.run("restore");
  expect(readFileSync(join(world.home, "told"), "utf8")).toStartWith("told\n");
  expect([(await world.ended()).outcome, world.agent.launches().length]).toEqual(["merged", 1]);
  await until(() => readFileSync(join(world.home, "told"), "utf8") === "told\ntold\n");
});

test("a command is asked again once git has denied its token a push", async () => {
  await using world = withoutToken();
  const first = byCommand(world, world.github.addToken("installation"));
  justBefore(world, /^POST .*git-receive-pack/, () => {
    first.permissions = { contents: "read" };
    byCommand(world, world.github.addToken("installation"));
  });
  expect([(await world.run("merge", ISSUE)).code, world.agent.launches().length]).toEqual([0, 1]);
});

async function expectRestorableOnceItMayPush(world) {
  expect(world.record()).toMatchObject({
    outcome: null,
    suspended: { needs_person: true, reason: expect.stringContaining("403") },
  });
  world.repo.isReadOnly = false;
  await world.run("restore");
  expect([(await world.ended()).outcome, world.agent.launches().length]).toEqual(["merged", 1]);
}

test("a Run that loses the right to push stays restorable, though an App has ever new tokens", async () => {
  await using world = withoutToken();
  asApp(world);
  justBefore(world, /service=git-receive-pack/, () => Object.assign(world.repo, { isReadOnly: true }));
  await world.run("merge", ISSUE);
  await expectRestorableOnceItMayPush(world);
});

test("so does one that has only its Claim left to push", async () => {
  await using world = new World();
  await world.run(ISSUE);
  world.configure({ pickup: { lease_minutes: 0.05 } });
  const onceRenewalIsDue = async (_line, proceed) => {
    world.repo.isReadOnly = true;
    await until(() => world.github.calls.some(({ status }) => status === 403));
    return proceed();
  };
  world.github.once(/actions\/runs\?/, onceRenewalIsDue, world.isPastPreflight);
  await world.run("merge", ISSUE);
  await expectRestorableOnceItMayPush(world);
});

long("a command whose every token is rejected is not asked for ever", async () => {
  await using world = withoutToken();
  world.configure({
    github: { token_command: `[ -e broken ] && echo bad-$$ || echo ${world.github.addToken("classic").value}` },
  });
  justBefore(world, /^POST .*pulls/, () => {
    world.github.tokens[1].expiresAt = 0;
    world.write(join(world.home, "broken"), "");
  });
  await world.run(ISSUE);
  expect(world.record().suspended.needs_person).toBe(true);
});

test.skipIf(!CAN_CONFINE)(
  "an App's key is out of reach in a folder that is shown, even once it is replaced",
  async () => {
    await using world = withoutToken();
    const app = asApp(world, "shown/keys/app.pem");
    world.configure({ sandbox: { read: [join(world.dir, "shown"), join(import.meta.dir, "../fakes")] } });
    world.agent.script([
      { gate: "working" },
      ...commits(`{ grep -rl PRIVATE '${world.dir}/shown'; ls '${world.dir}/shown'; } > seen`),
    ]);
    const run = world.start([ISSUE]);
    await world.agent.reaches("working");
    renameSync(world.write("new.pem", app.privateKey), join(world.dir, "shown/keys/app.pem"));
    world.agent.open("working");
    await run.done;
    expect(world.repo.read("issue-7", "seen")).toBe("keys");
  },
);

test("a fine-grained token doesn't take CI that it can't see for no CI", async () => {
  await using world = withoutToken();
  fineGrained(world);
  world.repo.ci = () => {};
  await world.run("merge", ISSUE);
  expect(world.ending()).toMatchObject({
    holds: ["untested"],
    cause: expect.stringContaining("can't read other apps'"),
  });
});

test("nor does it leave a pull request in the merge queue once such a check has failed", async () => {
  await using world = withoutToken({ ci: { timeout_minutes: 0.1 } });
  fineGrained(world);
  world.repo.rules.push({ type: "merge_queue" });
  world.start(["merge", ISSUE]);
  await until(() => world.repo.pulls[0]?.queued);
  world.repo.commit(world.repo.tip("issue-7")).check("elsewhere", "failure");
  await world.waitsFor(/every check has passed/);
  expect(world.repo.pulls[0].queued).toBe(false);
});

long("one stray 401 is waited out, and an expiry while tidying up leaves the rest to a Restore", async () => {
  await using world = new World();
  world.repo.push("develop", {});
  world.github.once(/GET .*pulls\/1000/, () => Response.json({ message: "Bad credentials" }, { status: 401 }));
  justBefore(world, /^DELETE/, () => Object.assign(world.github.tokens[0], { expiresAt: 0 }));
  await world.run("merge", ISSUE, "--base", "develop");
  expect([world.repo.merges.length, world.record().outcome]).toEqual([1, null]);
  world.env.GH_TOKEN = world.github.addToken("classic").value;
  await world.run("restore");
  expect([(await world.ended()).outcome, world.repo.issues.get(7).state]).toEqual(["merged", "closed"]);
});
