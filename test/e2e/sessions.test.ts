import { describe, expect, test } from "bun:test";
import { readFileSync, statSync } from "node:fs";
import { COMMIT } from "../fakes/harness/agent.ts";
import { each, long } from "../support/each.ts";
import { until } from "../support/until.ts";
import { ISSUE, World } from "../support/world.ts";

const DONE = { say: "Done." };
const task = (subtype, rest = {}) => ({ emit: { type: "system", subtype, task_id: "t1", ...rest } });

describe.each([
  ["claude", ["--model", "opus", "--effort", "high"], "--model opus --effort high", 0.5],
  ["codex", ["--model", "small", "--effort", "high"], '-m small -c model_reasoning_effort="high"', null],
  ["opencode", ["--model", "acme/small", "--effort", "high"], "-m acme/small --variant high", 0.5],
  ["gemini", ["--model", "flash"], "-m flash", null],
])("%s", (harness, flags, passed, cost) => {
  test("is resumed and restored in its conversation with every flag, and its usage adds up", async () => {
    await using world = new World({ harness: { default: harness } });
    world.agent.script(
      [{ sh: "touch unfinished" }, DONE],
      [{ say: "Still here." }, { gate: "working" }],
      [COMMIT, { say: "All done." }],
    );
    const run = world.start([ISSUE, ...flags]);
    await until(() => world.record()?.activity?.text.startsWith("Still here."));
    await run.kill();
    await world.run("restore");
    const record = await world.ended();

    const launches = world.agent.launches();
    expect(launches.map(({ resumed }) => resumed)).toEqual([undefined, launches[0].id, launches[0].id]);
    for (const { args } of launches) expect(args.join(" ")).toContain(passed);
    // Only claude tells what the launch that was killed had used.
    expect(record.sessions).toMatchObject([
      { usage: { input_tokens: harness === "claude" ? 210 : 200, output_tokens: 40, cost_usd: cost } },
    ]);
    expect(world.repo.pulls[0].body).toContain("\nAll done.\n");
    expect((await world.run("logs", "7", "--session")).stdout).toMatch(
      /\$ touch unfinished[\s\S]*Still here\.[\s\S]*All done\./,
    );
  });

  each([
    ["login", /is not logged in .* On this host, run/],
    ["model", /doesn't know the Model .* --model/],
  ])("fails a new Run at once on %s trouble", async (fail, remedy) => {
    await using world = new World({ harness: { default: harness } });
    world.agent.script([{ fail }]);
    await world.run(ISSUE);
    expect(world.record()).toMatchObject({
      outcome: "failed",
      cause: expect.stringMatching(remedy),
      issue_branch: null,
    });
    expect(world.agent.launches()).toHaveLength(1);
  });

  test("is retried after an overload, and waits at a usage limit", async () => {
    await using world = new World({ harness: { default: harness } });
    world.agent.script([{ fail: "overload" }], [{ fail: "limit" }]);
    world.start([ISSUE]);
    await world.waitsFor(/usage limit/);
    expect((await world.run("status")).stdout).toMatch(/waiting \(.* left\): usage limit reached/);
    expect(world.record().sessions[0].resumes).toBe(0);
  });

  test("falls back to a fresh conversation when its own is gone", async () => {
    await using world = new World({ harness: { default: harness } });
    world.agent.script([{ sh: 'rm "$AGENT_DIR"/conversation-*' }, { signal: "SIGKILL" }]);
    const { code, warnings } = await world.run(ISSUE);
    expect({ code, warnings }).toEqual({ code: 0, warnings: [expect.stringContaining("can't be resumed")] });
    expect(world.agent.launches()[2]).toMatchObject({ prompt: expect.stringContaining("Retry three times.") });
  });

  test("refuses an Effort that it can't take, before any work", async () => {
    await using world = new World({ harness: { default: harness } });
    const { code, stderr } = await world.run(ISSUE, ...flags.slice(0, 2), "--effort", "ultra");
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining(`can't take the Effort "ultra"`) });
    expect(world.records()).toEqual([]);
  });
});

each([
  ["is killed", [COMMIT, { signal: "SIGKILL" }], "it was killed"],
  ["leaves uncommitted changes", [COMMIT, { sh: "touch forgotten.txt" }, DONE], "uncommitted changes: forgotten.txt"],
  ["makes no commit", [DONE], "There is no commit on the branch"],
  [
    "has its background work cut off",
    [COMMIT, task("task_started"), DONE, task("task_notification", { status: "stopped" })],
    "it was cut off",
  ],
  ["goes silent", [COMMIT, { gate: "never" }], "it was silent"],
])("a Session that %s is resumed and told why", async (_name, steps, reason) => {
  await using world = new World({ session: { silence_minutes: reason === "it was silent" ? 0.05 : 30 } });
  world.agent.script(steps);
  expect((await world.run(ISSUE)).code).toBe(0);
  const [first, second] = world.agent.launches();
  expect(second).toMatchObject({ resumed: first.id, prompt: expect.stringContaining(reason) });
  expect(world.stages().slice(0, 3)).toEqual(["implement", "Resume", "pull request"]);
});

long("Resumes are bounded, and the commits are pushed all the same", async () => {
  await using world = new World();
  world.agent.script(...Array(9).fill([COMMIT, { signal: "SIGTERM" }]));
  await world.run(ISSUE);
  expect(world.record().cause).toContain("didn't finish in 4 Resumes");
  expect(world.repo.read("issue-7", "work.txt").split("\n")).toHaveLength(5);
});

test("a Run with nothing to deliver fails with the agent's explanation", async () => {
  await using world = new World();
  world.agent.script(
    [DONE],
    [{ say: "401 Unauthorized: usage limit reached, as the issue says. It is already fixed." }],
  );
  expect(await world.run(ISSUE)).toMatchObject({ code: 1, stdout: "" });
  expect(world.record().cause).toMatch(/^the agent committed nothing: .* already fixed/);
});

test("a usage limit is waited out across a Restore, and followed by a Resume", async () => {
  await using world = new World();
  world.agent.script([COMMIT, { fail: "limit", resetsIn: 3_600_000 }]);
  const run = world.start([ISSUE]);
  await world.waitsFor(/usage limit/);
  const { until: reset } = world.record().waiting;
  expect(Date.parse(reset) - Date.now()).toBeGreaterThan(3_000_000);
  await run.kill();
  await world.run("restore");
  await world.waitsFor(/usage limit/);
  expect([world.record().waiting.until, world.agent.launches().length]).toEqual([reset, 1]);

  await world.crash();
  world.editRecord((record) => (record.driver.step.session.wait.until = new Date().toISOString()));
  await world.run("restore");
  expect((await world.ended()).outcome).toBe("ready for review");
  expect(world.agent.launches()[1].resumed).toBe(world.agent.launches()[0].id);
});

long("a quiet tool is not silence, and a hang after the result is accepted", async () => {
  await using world = new World({ session: { silence_minutes: 0.04 } });
  world.agent.script([{ sh: "sleep 4" }, COMMIT, DONE, { finish: true }, { gate: "never" }]);
  expect((await world.run(ISSUE)).code).toBe(0);
  expect([world.agent.launches().length, world.agent.processes()]).toEqual([1, []]);
});

long("session.timeout_minutes bounds a Session, and its work is kept", async () => {
  await using world = new World({ session: { timeout_minutes: 0.06 } });
  world.agent.script([COMMIT, { sh: "sleep 600" }]);
  await world.run(ISSUE);
  expect(world.record().cause).toContain("session.timeout_minutes");
  expect(world.repo.has("issue-7", "work.txt")).toBe(true);
  expect(world.agent.processes()).toEqual([]);
});

// macOS hides the environment, and so the mark, of its own `sleep`.
test.skipIf(process.platform !== "linux")(
  "a daemon that ignores SIGTERM and holds the pipe open blocks nothing, and ends with the Session",
  async () => {
    await using world = new World();
    world.agent.script([
      COMMIT,
      { print: `(trap '' TERM; exec sleep 600) & echo $! > '${world.agent.folder}/daemon'` },
    ]);
    expect((await world.run(ISSUE)).code).toBe(0);
    expect([world.agent.lines("daemon").length, world.agent.processes()]).toEqual([1, []]);
  },
);

test("a denied permission is reported with the setting, which replaces the default flags", async () => {
  await using world = new World({ harness: { claude: { permission_args: ["--permission-mode", "acceptEdits"] } } });
  const denied = [{ emit: { type: "system", subtype: "permission_denied", tool_name: "Bash" } }, DONE];
  world.agent.script(denied, denied);
  const { warnings } = await world.run(ISSUE);
  expect(warnings).toEqual([expect.stringMatching(/denied permission to use Bash.*harness\.claude\.permission_args/)]);
  expect(world.record().cause).toContain("harness.claude.permission_args");
  expect(world.agent.launches()[0].args).not.toContain("auto");
});

test("a Harness that can't start fails the Run with what it said", async () => {
  await using world = new World();
  world.agent.script([{ stderr: "cannot be used with root/sudo privileges" }]);
  await world.run(ISSUE);
  expect(world.record().cause).toContain("exited with 1 as it started: cannot be used with root");
});

test("the record shows the Model really used, and a parent agent's identity isn't handed on", async () => {
  await using world = new World();
  const inherited = {
    CLAUDECODE: "1",
    CLAUDE_CODE_SESSION_ID: "x",
    CODEX_THREAD_ID: "x",
    CLAUDE_CODE_EFFORT_LEVEL: "low",
    GIT_DIR: "/x",
  };
  Object.assign(world.env, inherited, { THIRDSHIFT_MARK: "outer", CLAUDE_CODE_MAX_RETRIES: "3" });
  await world.run(ISSUE, "--effort", "high");
  const { env } = world.agent.launches()[0];
  expect(Object.keys(inherited).filter((name) => name in env)).toEqual([]);
  expect([env.THIRDSHIFT_MARK, env.CLAUDE_CODE_MAX_RETRIES]).toEqual([world.record().driver.mark, "3"]);
  expect(world.record().model).toBe("claude-opus-5");
});

long.skipIf(process.platform !== "linux")(
  "a 600 MB stream with a 50 MB line and junk passes in under 120 MB, and only its log is cut",
  async () => {
    await using world = new World();
    const line = JSON.stringify({ type: "from_the_future", text: "x".repeat(4000) });
    const huge = `printf '{"type":"user","text":"'; head -c 50000000 /dev/zero | tr '\\0' x; echo '"}'`;
    world.agent.script([
      { gate: "flood" },
      { print: `echo not json; ${huge}; yes '${line}' | head -c 550000000; echo` },
      COMMIT,
      DONE,
      { gate: "measured" },
    ]);
    const run = world.start([ISSUE]);
    await world.agent.reaches("flood");
    world.agent.open("flood");
    await until(() => world.record()?.activity?.text.startsWith("Done."));
    const peakKb = Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${run.pid}/status`, "utf8"))[1]);
    world.agent.open("measured");
    expect(await run.done).toMatchObject({ code: 0, warnings: [expect.stringContaining("has reached 100 MB")] });
    expect(statSync(world.record().session_log).size).toBeLessThan(102_000_000);
    expect(peakKb).toBeLessThan(120_000);
  },
);

test("host.max_sessions makes a Run wait for a slot, visibly", async () => {
  await using world = new World({ host: { max_sessions: 1 } });
  world.repo.addIssue(8);
  world.agent.set({ 7: [[COMMIT, { gate: "working" }]] });
  const first = world.start([ISSUE]);
  await world.agent.reaches("working");
  const second = world.start(["acme/widgets#8"]);
  await world.waitsFor(/Session slot/, 8);
  expect((await world.run("status")).stdout).toContain("waiting for a Session slot");
  expect(world.agent.launches(8)).toEqual([]);
  world.agent.open("working");
  expect([(await first.done).code, (await second.done).code]).toEqual([0, 0]);
});

test("opencode, which reports a tool only when it is done, is bound while its first one runs", async () => {
  await using world = new World({ harness: { default: "opencode" } });
  world.agent.script([{ sh: "sleep 600" }]);
  world.start([ISSUE]);
  expect(await until(() => world.record()?.sessions[0]?.conversation)).toBe(world.agent.launches()[0].id);
});

test("many usage limits use up neither time nor the allowance for overloads, and their reset isn't an overload's", async () => {
  await using world = new World();
  const rejected = {
    type: "rate_limit_event",
    rate_limit_info: { status: "rejected", resetsAt: Date.now() / 1000 + 86_400 },
  };
  world.agent.script([{ fail: "limit" }], [{ emit: rejected }, { fail: "overload" }]);
  world.start([ISSUE]);
  await world.waitsFor(/usage limit/);
  expect(world.record().sessions[0].active_seconds).toBe(0);
  await world.crash();
  world.editRecord(({ driver }) =>
    Object.assign(driver.step.session, { wait: null, setbacks: { kind: "usage limit", count: 50 } }),
  );
  await world.run("restore");
  expect((await world.ended()).outcome).toBe("ready for review");
});

long("codex waiting for its network for ever is ended, and tried again", async () => {
  await using world = new World({ harness: { default: "codex" }, session: { silence_minutes: 0.04 } });
  const waiting = JSON.stringify({ type: "error", message: "Reconnecting... waiting for network (Connection failed)" });
  world.agent.script([{ print: `while :; do echo '${waiting}'; sleep 0.1; done` }]);
  expect(await world.run(ISSUE)).toMatchObject({ code: 0, stderr: expect.stringContaining("can't be reached") });
});
