import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { signal } from "../../src/proc/sweep.ts";
import { COMMIT } from "../fakes/harness/agent.ts";
import { each } from "../support/each.ts";
import { isRunning, processesWith, until } from "../support/until.ts";
import { ConfinedWorld, ISSUE, World } from "../support/world.ts";

/** A Run whose agent has one commit, one uncommitted file, and a tool running. */
async function inToolCall(world) {
  world.agent.script([COMMIT, { sh: "touch draft.txt; sleep 600" }], [{ sh: "sleep 600" }]);
  const run = world.start([ISSUE]);
  await until(() => world.agent.tools().length === 2 && existsSync(`${world.workspace()}/draft.txt`));
  return run;
}

test("SIGINT ends the Session, saves the work and is not restored", async () => {
  await using world = new ConfinedWorld();
  const { code, stderr } = await (await inToolCall(world)).kill("SIGINT");
  expect([code, world.record().outcome, world.agent.processes()]).toEqual([1, "interrupted", []]);
  expect(world.repo.has("issue-7", "work.txt")).toBe(true);
  expect(stderr).toContain(`uncommitted files (draft.txt): ${world.workspace()}`);
  expect(stderr).toContain(`Carry on with: thirdshift ${ISSUE}`);
  expect((await world.run("restore")).stdout).toBe("Nothing to restore.\n");

  world.agent.script();
  await world.run(ISSUE);
  expect(world.repo.has("issue-7", "work.txt") && world.repo.has("issue-7", "draft.txt")).toBe(true);
});

test("a Run that is killed while it winds down after SIGINT stays stopped", async () => {
  await using world = new ConfinedWorld();
  const run = await inToolCall(world);
  world.github.once(/git-receive-pack/, () => run.kill().then(() => new Response()), world.isPastPreflight);
  await run.kill("SIGINT");
  await world.run("restore");
  expect([(await world.ended()).outcome, world.agent.launches().length]).toEqual(["interrupted", 1]);
});

each(["the driver", "the Harness"])("a shutdown that reaches %s first writes no outcome", async (first) => {
  await using world = new ConfinedWorld();
  const run = await inToolCall(world);
  if (first === "the Harness") {
    for (const pid of world.agent.processes()) signal(pid, "SIGTERM");
    await until(() => world.agent.processes().length === 0);
  }
  await run.kill("SIGTERM");
  expect([world.record().outcome, world.agent.processes(), world.repo.tip("issue-7")]).toEqual([null, [], undefined]);
  expect((await world.run("status")).stdout).toMatch(/died at \w+\n {2}shut down/);
  expect(existsSync(`${world.workspace()}/draft.txt`)).toBe(true);
});

test("a git that gets the shutdown's signal first doesn't fail the Run", async () => {
  await using world = new ConfinedWorld();
  world.program(
    "git",
    `[ "$3" = push ] && mkdir '${world.dir}/once' 2>/dev/null && kill $$; exec '${Bun.which("git")}' "$@"`,
  );
  expect(await world.run(ISSUE)).toMatchObject({ code: 0, stderr: expect.stringContaining("git push was killed") });
});

test("after SIGKILL the guard ends the Session's processes", async () => {
  await using world = new ConfinedWorld();
  await (await inToolCall(world)).kill();
  await until(() => world.agent.processes().length === 0);
  expect((await world.status()).commands).toMatchObject([{ state: "died", stage: { name: "implement" } }]);
});

test("closing the terminal leaves the Run going", async () => {
  await using world = new ConfinedWorld();
  world.agent.script([{ gate: "working" }, COMMIT]);
  const child = world.spawn([world.binary, ISSUE], { terminal: { data() {} }, stderr: undefined });
  await world.agent.reaches("working");
  child.terminal.close();
  child.kill("SIGHUP");
  world.agent.open("working");
  expect(await child.exited).toBe(0);
  expect(world.commandLog()).toContain("Ready for review");
});

each([
  ["closed", "head -c 1"],
  ["never read", "sleep 600"],
])("an output pipe that is %s leaves the Run going", async (_name, reader) => {
  await using world = new ConfinedWorld();
  const chatter = JSON.stringify({
    type: "assistant",
    message: { content: [{ type: "text", text: "x".repeat(150) }] },
  });
  world.agent.script([{ print: `yes '${chatter}' | head -n 3000` }, COMMIT]);
  const shell = world.spawn(["sh", "-c", `"$0" ${ISSUE} 2>&1 | ${reader}`, world.binary], { detached: true });
  expect((await world.ended()).outcome).toBe("ready for review");
  if (isRunning(shell.pid)) process.kill(-shell.pid, "SIGKILL");
});

test("a person's stop in the middle of a shutdown is kept", async () => {
  // Unconfined, a tool outlasts its Harness for long enough to tell the middle of the shutdown by.
  await using world = new ConfinedWorld({ sandbox: { enabled: false } });
  world.agent.script([
    {
      sh: `trap 'touch "$AGENT_DIR/at-ending-7"' TERM; touch "$AGENT_DIR/at-tool-7"; for second in 1 2 3 4 5 6 7 8 9; do sleep 1; done`,
    },
  ]);
  const run = world.start([ISSUE]);
  await world.agent.reaches("tool");
  run.kill("SIGTERM");
  await world.agent.reaches("ending");
  await run.kill("SIGINT");
  await world.run("restore");
  expect([(await world.ended()).outcome, world.agent.launches().length]).toEqual(["interrupted", 1]);
});

test("when several drivers are killed at once, their guards end what no Sandbox has, and no other Run's", async () => {
  await using world = new World({ sandbox: { enabled: false }, host: { max_sessions: 4 } });
  world.agent.script([{ sh: "sleep 600" }]);
  for (const issue of [1, 2, 3, 4]) await world.run(`acme/widgets#${world.repo.addIssue(issue).number}`, "--detach");
  await until(() => world.agent.runningTools().length === 4);
  await Promise.all([1, 2, 3].map((issue) => world.crash("SIGKILL", issue)));
  const isAtWork = (issue) => processesWith(`THIRDSHIFT_MARK=${world.record(issue).driver.mark}`).length > 0;
  await until(() => ![1, 2, 3].some(isAtWork));
  expect([isAtWork(4), world.agent.runningTools().length]).toEqual([true, 1]);
});
