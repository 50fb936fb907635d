// What can be known before a Session is paid for.
import { expect, test } from "bun:test";
import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { COMMIT } from "../fakes/harness/agent.ts";
import { each } from "../support/each.ts";
import { git, isGitAtLeast } from "../support/git.ts";
import { until } from "../support/until.ts";
import { ISSUE, World } from "../support/world.ts";

const pattern = (type, operator, text, negate = false) => ({
  type,
  ruleset_id: 5,
  parameters: { operator, pattern: text, negate },
});
const everywhere = (rule) => (world) => world.repo.rulesOfAllBranches.push(rule);

function signsWith(world, signer) {
  const program = world.write("signer", `#!/bin/sh\n${signer}\n`, 0o755);
  for (const entry of Object.entries({ "commit.gpgsign": "true", "gpg.program": program })) {
    git(world.dir, ["config", "--file", "user/.gitconfig", ...entry]);
  }
}

each([
  ["an account that can't push", (world) => Object.assign(world.repo, { isReadOnly: true }), /can't push/],
  [
    "a rule on names",
    everywhere(pattern("branch_name_pattern", "regex", "(?i)^(FIX|feat)/")),
    /name must match .*branch_prefix/,
  ],
  ["a rule against new branches", everywhere({ type: "creation", ruleset_id: 5 }), /forbids making the branch issue-/],
  [
    "a rule on addresses",
    everywhere(pattern("committer_email_pattern", "ends_with", "@example.com", true)),
    /must not end with.*user\.email/,
  ],
  [
    "signatures on every branch",
    everywhere({ type: "required_signatures" }),
    /only signed commits on issue-.*commit\.gpgsign/,
  ],
  [
    "signatures on the Base branch",
    (world) => world.repo.rules.push({ type: "required_signatures" }),
    /main takes only signed/,
  ],
  [
    "the same by classic protection",
    (world) => Object.assign(world.repo, { classicSignatures: true, protection: { enabled: true } }),
    /main takes only signed/,
  ],
  ["a locked key", (world) => signsWith(world, "echo 'Inappropriate ioctl' >&2; exit 2"), /can't be signed.*Unlock/],
  [
    "a branch in the prefix's way",
    (world) => [world.configureRepository({ branch_prefix: "fix/" }), world.repo.push("fix", {})],
    /fix\/issue-\d+ beside fix\./,
  ],
])("%s is found by a Run, a dry run and doctor", async (_name, arrange, message) => {
  await using world = new World();
  arrange(world);
  for (const args of [[ISSUE], [ISSUE, "--dry-run"], ["doctor", "https://github.com/Acme/widgets.git"]]) {
    const { code, stdout, stderr } = await world.run(...args);
    expect([code, stdout + stderr]).toEqual([1, expect.stringMatching(message)]);
  }
  expect([world.agent.launches(), readdirSync(world.home)]).toEqual([[], ["config.toml"]]);
});

test("so are a branch issue-7/x, and a signer that hangs", async () => {
  await using world = new World({ session: { silence_minutes: 0.01 } });
  world.repo.push("issue-7/x", {});
  expect((await world.run(ISSUE)).stderr).toContain("beside issue-7/x");
  world.repo.deleteBranch("issue-7/x");
  signsWith(world, "sleep 600");
  expect((await world.run(ISSUE)).stderr).toMatch(/can't be signed .*did not finish/);
});

test("a rule that the prefix meets, or that the token may bypass, stops nothing", async () => {
  await using world = new World();
  world.repo.rulesOfAllBranches.push(pattern("branch_name_pattern", "starts_with", "fix/"), {
    type: "creation",
    ruleset_id: 6,
  });
  world.repo.bypassed = [6];
  world.configureRepository({ branch_prefix: "fix/" });
  expect((await world.run(ISSUE)).code).toBe(0);
});

each([
  ["a colleague's", {}, 1],
  ["a writer's, from a fork", { fork: "maintainer/widgets", by: "maintainer" }, 1],
  ["a stranger's, from a fork", { fork: "stranger/widgets", by: "stranger" }, 0],
  ["a closed one", { state: "closed" }, 0],
])("another pull request for the issue, %s, is a reason to refuse or not", async (_name, fields, code) => {
  await using world = new World();
  world.repo.push("theirs", { theirs: "x" });
  world.repo.addPull("theirs", { body: "Fixes #7", ...fields });
  const run = await world.run(ISSUE);
  expect([run.code, /pull\/1000 is already open.*--force/.test(run.stderr), world.agent.launches().length]).toEqual([
    code,
    code === 1,
    1 - code,
  ]);
  expect((await world.run(ISSUE, "--force")).code).toBe(0);
});

test("one that is opened while the agent works is seen before ours is opened", async () => {
  await using world = new World();
  world.agent.script([COMMIT, { gate: "working" }]);
  const run = world.start(["merge", ISSUE]);
  await world.agent.reaches("working");
  world.repo.push("theirs", { theirs: "x" });
  world.repo.addPull("theirs", { body: "Closes #7" });
  world.agent.open("working");
  expect((await run.done).stderr).toContain("already open");
  expect([world.repo.pulls.length, world.repo.has("issue-7", "work.txt")]).toEqual([1, true]);
});

test("a dry run says what would be done, and changes nothing here or on GitHub", async () => {
  await using world = new World();
  world.configureRepository({ setup: "true", branch_prefix: "fix/" });
  const dryRun = async () => (await world.run("merge", ISSUE, "--dry-run", "--model", "opus")).stdout;
  expect(await dryRun()).toBe(
    [
      "Issue         acme/widgets#7 Retry uploads that time out",
      "Branch        fix/issue-7 into main",
      "Harness       claude · opus",
      `Sandbox       ${Bun.TOML.parse(world.sandboxTable).sandbox.enabled ? "confined" : "not confined"}`,
      "Setup         true",
      "Would         implement it, open a pull request, watch and repair CI, answer any Feedback, and merge unless something holds it\n",
    ].join("\n"),
  );
  expect(readdirSync(world.home)).toEqual(["config.toml"]);
  expect(world.github.count(/^(?!GET|POST \/graphql|POST .*git-upload-pack)/)).toBe(0);

  world.agent.script([COMMIT, { gate: "working" }]);
  world.start([ISSUE]);
  await world.agent.reaches("working");
  await until(() => world.record().sessions[0].conversation);
  await world.crash();
  expect(await dryRun()).toMatch(/^Would +restore Command 7-/);
  await world.run(ISSUE);
  expect(await dryRun()).toMatch(
    /^Pull request .*1000$[\s\S]*^Would +watch and repair CI, answer any Feedback, and merge/m,
  );
  expect(world.records()).toHaveLength(1);
});

test("doctor says what would hold a repository's merges", async () => {
  await using world = new World();
  const parameters = { required_approving_review_count: 2, require_code_owner_review: true };
  world.repo.rules.push({ type: "pull_request", parameters });
  world.repo.commit(world.repo.tip("main")).check("DCO", "success");
  const { code, stdout } = await world.run("doctor", "acme/widgets", "--json");
  const warnings = JSON.parse(stdout).checks.filter(({ status }) => status !== "ok");
  expect([code, warnings]).toMatchObject([
    0,
    [
      { name: "CI", message: expect.stringContaining("sign_off = true") },
      {
        name: "merges",
        message: expect.stringMatching(/2 approvals and a code owner's approval.*do not merge.*\.github/),
      },
    ],
  ]);
});

test.skipIf(!Bun.which("ssh-keygen") || !isGitAtLeast("2.34.0"))(
  "unconfined, the driver's merge is signed too, and the agent's signed commits stay",
  async () => {
    await using world = new World({ sandbox: { enabled: false } });
    const key = join(world.env.HOME, "key");
    Bun.spawnSync(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key]);
    symlinkSync(Bun.which("ssh-keygen"), join(world.bin, "ssh-keygen"));
    const signing = { "commit.gpgsign": "true", "gpg.format": "ssh", "user.signingkey": key };
    for (const entry of Object.entries(signing)) git(world.dir, ["config", "--file", "user/.gitconfig", ...entry]);
    world.repo.rules.push({ type: "required_signatures" });
    world.agent.script([COMMIT, { sh: 'git rev-parse HEAD > "$AGENT_DIR/tip"' }]);
    await world.run(ISSUE);
    world.repo.classicStrict = true;
    world.repo.push("main", { newer: "x" });
    await world.run("merge", ISSUE);
    expect(git(world.repo.gitDir, ["cat-file", "commit", "main^2"])).toMatch(
      new RegExp(`parent ${world.agent.lines("tip")}.*gpgsig`, "s"),
    );
  },
);
