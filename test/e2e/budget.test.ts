import { expect, test } from "bun:test";
import { COMMIT } from "../fakes/harness/agent.ts";
import { each, long } from "../support/each.ts";
import { carryOn, commits, picking } from "../support/scenes.ts";
import { until } from "../support/until.ts";
import { ConfinedWorld, ISSUE, World } from "../support/world.ts";

test("--max-cost is passed on to claude, and ends the Run before its next Session, with the work kept", async () => {
  await using world = new World();
  world.agent.script(commits("touch broken fixed"));
  expect((await world.run("merge", ISSUE, "--max-cost", "$0.20")).code).toBe(1);
  expect(world.agent.launches().map(({ args }) => args.join(" "))).toEqual([
    expect.stringMatching(/--max-budget-usd 0.2\b/),
  ]);
  expect(world.record()).toMatchObject({
    outcome: "interrupted",
    cause: "the Run has spent $0.25, and its budget is $0.2",
    next_step: expect.stringContaining("--max-cost 0.2"),
    usage: { cost_usd: 0.25 },
  });
  expect(world.repo.has("issue-7", "broken")).toBe(true);
  world.agent.script();
  expect((await world.run("merge", ISSUE)).code).toBe(0);
});

const restoredAfter = (signal) => (world) => world.crash(signal).then(() => world.run("restore"));
const agentOf = (world) => world.agent.processes()[0];
const isTold = (world) => world.run("tell", "7", "Hurry.");

each([
  ["the driver is killed", "at least $0.25", restoredAfter("SIGKILL")],
  ["the host shuts down", "$0.25", restoredAfter("SIGTERM")],
  ["a message comes", "$0.25", isTold],
  ["the agent is killed", "at least $0.25", (world) => process.kill(agentOf(world), "SIGKILL")],
  ["the agent hangs", "at least $0.25", (world) => process.kill(agentOf(world), "SIGSTOP") && isTold(world)],
  [
    "its conversation is lost",
    "at least $0.25",
    async (world) => {
      await world.crash("SIGTERM");
      world.agent.forget(world.agent.launches()[0].id);
      await world.run("restore");
    },
  ],
])("if in a launch %s, the cost is %s", async (_what, cost, happen) => {
  await using world = new ConfinedWorld();
  world.agent.script([COMMIT, { gate: "working" }]);
  world.start([ISSUE]);
  await world.agent.reaches("working");
  await until(() => world.record().sessions[0].unreported_cost);
  await happen(world);
  await world.settles();
  expect(/^Total.* · (.*)$/m.exec((await world.run("show", "7")).stdout)[1]).toBe(cost);
  const { totals } = JSON.parse((await world.run("inbox", "--json")).stdout);
  expect(totals.runs_of_unknown_cost).toBe(cost.startsWith("at least") ? 1 : 0);
});

test("a Run that reaches its cap with its last words still merges", async () => {
  await using world = new World({ budget: { run_usd: 0.25 } });
  expect((await world.run("merge", ISSUE)).code).toBe(0);
  expect(world.agent.launches()).toHaveLength(1);
});

long("a cap in tokens ends a launch as soon as the stream shows it", async () => {
  await using world = new World();
  world.configureRepository({ budget: { run_tokens: 25 } });
  world.agent.script([COMMIT, { say: "One." }, { say: "Two." }, { gate: "never" }]);
  await world.run(ISSUE);
  expect([world.ending().cause, world.repo.has("issue-7", "work.txt")]).toEqual([
    "the Run has spent 30 tokens, and its budget is 25",
    true,
  ]);
  world.configureRepository({ budget: {} });
  await carryOn(world);
  expect(world.agent.launches()[1].resumed).toBe(world.agent.launches()[0].id);
});

each(["codex", "gemini"])("a cap in dollars alone is refused for %s", async (harness) => {
  await using world = new World({ harness: { default: harness } });
  expect((await world.run(ISSUE, "--max-cost", "5")).stderr).toContain("Set budget.run_tokens too");
  expect((await world.run(ISSUE, "--max-cost", "lots")).code).toBe(2);
  world.configure({ budget: { run_tokens: 1_000_000 } });
  expect((await world.run(ISSUE, "--max-cost", "5")).code).toBe(0);
});

long("the next Session gets only what the last has left of the day's cap", async () => {
  await using world = new World({ budget: { day_usd: 0.3 } });
  world.agent.script(commits("touch broken fixed"));
  await world.run(ISSUE);
  expect(world.agent.launches()[1].args.join(" ")).toMatch(/--max-budget-usd 0.05\b/);
});

long("the day's cap is across Runs, outlasts a prune, and stops Pickup", async () => {
  await using world = new World(picking({ budget: { day_usd: 0.5 }, host: { max_sessions: 1 } }));
  for (const issue of [7, 8, 9]) world.repo.label(issue);
  for (const issue of [7, 8]) {
    expect((await world.pickUp()).started).toEqual([issue]);
    await world.settles();
  }
  await world.run("prune", "--older-than", "0");
  expect(await world.pickUp()).toMatchObject({
    started: [],
    paused: expect.stringContaining("budget.day_usd is $0.5"),
  });
  await world.run("acme/widgets#9");
  expect([world.ending(9).outcome, world.agent.launches(9)]).toEqual(["interrupted", []]);
});
