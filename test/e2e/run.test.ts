import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { readIfUntouched } from "../../src/record/checksum.ts";
import { COMMIT } from "../fakes/harness/agent.ts";
import { each } from "../support/each.ts";
import { git } from "../support/git.ts";
import { until } from "../support/until.ts";
import { ConfinedWorld, ISSUE, PULL } from "../support/world.ts";

test("a Run takes an issue to a ready pull request, and prints only its URL", async () => {
  await using world = new ConfinedWorld();
  const { code, stdout, stderr, warnings } = await world.run(ISSUE, "--model", "opus", "--effort", "high");

  expect({ code, stdout, warnings }).toEqual({ code: 0, stdout: `${PULL}\n`, warnings: [] });
  expect(stderr).toContain("claude: $ echo done > fix-7.txt");
  expect(world.commandLog()).toBe(stderr + stdout);
  expect(world.repo.read("issue-7", "fix-7.txt")).toBe("done");
  const [pull] = world.repo.pulls;
  expect(pull).toMatchObject({ draft: false, base: "main", title: "Retry uploads that time out", merged: false });
  for (const part of ["Closes #7", "Uploads are now retried.", "claude", "opus", "high"]) {
    expect(pull.body).toContain(part);
  }

  const [launch] = world.agent.launches();
  expect(launch.args.join(" ")).toMatch(
    /^-p --output-format stream-json --verbose --permission-mode .* --model opus --effort high$/,
  );
  expect(launch.prompt).toContain("Retry three times.");
  expect([launch.cwd, launch.env.PWD]).toEqual([world.workspace(), world.workspace()]);

  expect(world.record()).toMatchObject({
    outcome: "ready for review",
    cause: null,
    issue_branch: "issue-7",
    pull_request: PULL,
  });
  expect(world.stages()).toEqual(["implement", "pull request", "CI watch", "cleanup"]);
  expect(existsSync(world.workspace())).toBe(false);
  expect((await world.status()).commands).toEqual([]);
  for (const name of readdirSync(world.logs)) expect(statSync(join(world.logs, name)).mode & 0o777).toBe(0o600);
  expect(statSync(world.logs).mode & 0o777).toBe(0o700);
});

test("a live Run appears in status, and its stages advance", async () => {
  await using world = new ConfinedWorld();
  let ci = () => {};
  world.repo.ci = (commit) => {
    const run = commit.workflow({ jobs: { test: "in_progress" } });
    ci = () => commit.finish(run, "success");
  };
  world.agent.script([COMMIT, { gate: "working" }, { say: "Done." }]);
  const run = world.start([ISSUE, "--model", "opus", "--effort", "high"]);
  await until(() => world.record()?.activity?.text.includes("git commit"));

  const text = (await world.run("status")).stdout;
  expect(text).toStartWith(
    `${hostname()}\nacme/widgets#7   Retry uploads that time out   claude · opus · high   implement · `,
  );
  expect(text).toContain("  $ echo work >> work.txt");
  const [command] = (await world.status()).commands;
  expect(command).toMatchObject({
    state: "live",
    process_id: run.pid,
    stage: { name: "implement", age_seconds: expect.any(Number) },
  });
  expect(command).not.toHaveProperty("driver");
  expect(readFileSync(command.session_log, "utf8")).toContain('"tool_use"');

  world.agent.open("working");
  await world.waitsFor(/1 check to finish \(test\)/);
  const { stage, stages } = (await world.status()).commands[0];
  expect(stage.name).toBe("CI watch");
  expect(stages.map(({ began_at }) => began_at)).toEqual(stages.map(({ began_at }) => began_at).sort());
  ci();
  expect((await run.done).code).toBe(0);
});

each([
  "HTTPS://WWW.GitHub.com/Acme/WIDGETS/issues/7/?tab=x#issuecomment-1",
  "github.com/acme/widgets/issues/7",
  "acme/widgets#7",
  "7",
])("the issue may be typed as %s", async (typed) => {
  await using world = new ConfinedWorld();
  git(world.dir, ["init", "--quiet", "clone"]);
  git(join(world.dir, "clone"), ["remote", "add", "origin", "git@github.com:Acme/widgets.git"]);
  expect((await world.start([typed], { cwd: join(world.dir, "clone") }).done).stdout).toBe(`${PULL}\n`);
  expect(world.record().path).toStartWith(world.logs);
});

each([
  ["a closed issue", (world) => world.repo.addIssue(7, { state: "closed" }), /is closed\. Reopen/],
  ["a pull request", (world) => world.repo.addIssue(7, { pull_request: {} }), /is a pull request/],
  ["a missing issue", (world) => world.repo.issues.clear(), /was not found/],
  [
    "a moved issue",
    (world) => world.repo.addIssue(7, { html_url: "https://github.com/acme/gears/issues/7" }),
    /moved.*acme\/gears/,
  ],
  ["a huge issue", (world) => world.repo.addIssue(7, { body: "x".repeat(2_100_000) }), /past the limit of 2000000/],
  ["a token that can't push", (world) => (world.repo.isReadOnly = true), /can't push/],
  ["an archived repository", (world) => (world.repo.settings.archived = true), /archived/],
  ["a rejected token", (world) => (world.env.GH_TOKEN = "ghp_wrong_token"), /rejected the token/],
  ["no token", (world) => (world.env.GH_TOKEN = undefined), /Set GH_TOKEN, or log in with: gh auth login/],
  ["no git identity", (world) => world.write("user/.gitconfig", ""), /git config --global user\.name/],
  ["an old git", (world) => world.program("git", "echo git version 2.25.1"), /git 2\.25\.1 is too old/],
  ["no Harness", (world) => world.program("claude", null), /npm install -g @anthropic-ai\/claude-code/],
  ["another host", (world) => world.configure({ github: { host: "git.example.com" } }), /set github\.host/],
  [
    "a wrong setting",
    (world) => world.configure({ ci: { max_repairs: -1 } }),
    /config\.toml: ci\.max_repairs must be a whole number/,
  ],
  ["a colleague's branch", (world) => world.repo.push("issue-7", { theirs: "x" }), /run again with --continue/],
])("preflight refuses %s, and creates nothing", async (_name, arrange, message) => {
  await using world = new ConfinedWorld();
  arrange(world);
  const { code, stdout, stderr } = await world.run(ISSUE);
  expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
  expect(stderr).toMatch(message);
  expect(readdirSync(world.home)).toEqual(["config.toml"]);
});

test("the token may come from gh, and an unknown setting is a warning", async () => {
  await using world = new ConfinedWorld({ ci: { pol_seconds: 1 } });
  world.env.GH_TOKEN = undefined;
  world.program("gh", `[ "$*" = "auth token --hostname github.com" ] && echo ${world.github.token}`);
  const { code, warnings } = await world.run(ISSUE);
  expect(code).toBe(0);
  expect(warnings).toEqual([expect.stringContaining("unknown key ci.pol_seconds")]);
});

test("a flag beats the file", async () => {
  await using world = new ConfinedWorld({
    merge: { always: true },
    harness: { default: "codex", claude: { model: "haiku", effort: "low" } },
  });
  await world.run(ISSUE, "--no-merge", "--harness", "Claude", "--model=opus");
  expect(world.record()).toMatchObject({
    outcome: "ready for review",
    harness: "claude",
    model: "opus",
    effort: "low",
  });
});

test("a .env or bunfig.toml in the launch folder has no effect", async () => {
  await using world = new ConfinedWorld();
  world.write(".env", `THIRDSHIFT_HOME=${world.dir}/elsewhere\nPLANTED=yes\n`);
  world.write("bunfig.toml", 'preload = ["./preload.js"]\n');
  world.write("preload.js", 'require("fs").writeFileSync("preloaded", "")');
  expect((await world.run(ISSUE)).code).toBe(0);
  expect(world.agent.launches()[0].env.PLANTED).toBeUndefined();
  expect(existsSync(join(world.dir, "preloaded"))).toBe(false);
});

each(["from the start", "from midway"])(
  "with logs unwritable %s, there is one warning and the same outcome",
  async (when) => {
    await using world = new ConfinedWorld({ sandbox: { enabled: false } });
    const logs = join(world.home, "logs");
    if (when === "from the start") world.write(logs, "a file where the folder should be");
    else world.agent.script([{ sh: `until [ -f '${logs}' ]; do rm -rf '${logs}'; touch '${logs}'; done` }, COMMIT]);
    const { code, stdout, warnings } = await world.run("merge", ISSUE);
    expect({ code, stdout }).toEqual({ code: 0, stdout: `${PULL}\n` });
    expect(warnings).toEqual([expect.stringContaining("can't write")]);
    expect(world.repo.merges).toHaveLength(1);
  },
);

test("a Run's record has a checksum, and is checked again once a person has edited it", async () => {
  await using world = new ConfinedWorld();
  await world.run(ISSUE);
  const { path } = world.record();
  const text = readFileSync(path, "utf8");
  const [listed] = (await world.status("--all")).commands;
  expect(listed).toMatchObject(readIfUntouched(text));
  world.write(path, `\uFEFF${text.replaceAll("\n", "\r\n")}`);
  expect((await world.status("--all")).commands).toEqual([listed]);
  world.write(path, text.replace('"harness": "claude"', '"harness": 12345678'));
  expect(await world.status("--all")).toMatchObject({
    commands: [],
    unreadable: [{ reason: expect.stringContaining("harness") }],
  });
});
