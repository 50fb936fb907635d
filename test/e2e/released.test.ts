// Homes that earlier releases wrote. `scripts/fixtures` makes them.
import { expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { long } from "../support/each.ts";
import { revive } from "../support/released.ts";
import { carryOn } from "../support/scenes.ts";
import { ConfinedWorld, ISSUE } from "../support/world.ts";

function homeOf(scene) {
  const world = new ConfinedWorld();
  revive(world, "0.1.0", scene);
  return world;
}

test.each([
  ["implement", 1],
  ["resume", 1],
  ["security-review", 1],
  ["pull-request", 0],
  ["ci-watch", 0],
  ["repair", 1],
  ["self-merge", 0],
  ["cleanup", 0],
])("a Command of 0.1.0 that died at %s is restored and merges", async (stage, conversations) => {
  await using world = homeOf(`died-at-${stage}`);
  const before = world.record();
  expect((await world.status()).commands).toMatchObject([{ state: "died" }]);
  expect((await world.run("restore")).code).toBe(0);
  const record = await world.ended();
  expect(record, world.commandLog()).toMatchObject({ id: before.id, outcome: "merged" });
  expect(record.stages.slice(0, before.stages.length)).toEqual(before.stages);
  const resumed = new Set(world.agent.launches().map((launch) => launch.resumed));
  expect([...resumed]).toEqual(Array(conversations).fill(before.sessions.at(-1).conversation));
  expect([world.repo.pulls.length, world.repo.tip("issue-7"), world.repo.issues.get(7).state]).toEqual([
    1,
    undefined,
    "closed",
  ]);
  expect(world.repo.pulls[0].body).toMatch(/Closes #7\n\nUploads are now retried\./);
});

test("one that died in the merge queue keeps its place there, and stop takes it out", async () => {
  for (const command of ["restore", "stop"]) {
    await using world = homeOf("died-in-merge-queue");
    await world.run(command, "7");
    if (command === "restore") await world.waitsFor(/merge queue/);
    expect(world.repo.pulls[0].queued).toBe(command === "restore");
  }
});

test.each(["died-with-finding", "ended-with-finding"])(
  "%s: the finding still holds, and goes to the next review",
  async (scene) => {
    await using world = homeOf(scene);
    await world.run("merge", ISSUE);
    expect([world.ending().holds, world.agent.launches()]).toEqual([["Security finding"], []]);
    await carryOn(world);
    expect(world.agent.launches()[0].prompt).toContain("SQL injection in search");
  },
);

long(
  "a pull request that 0.1.0 left ready is merged with no Session, unless the issue has been edited since",
  async () => {
    for (const edited of [false, true]) {
      await using world = homeOf("ended-ready");
      const { body } = world.repo.pulls[0];
      if (edited) world.repo.issues.get(7).body = "Never retry.";
      expect((await world.run("merge", ISSUE)).code).toBe(0);
      expect([world.agent.launches().length, world.repo.pulls[0].body === body]).toEqual(
        edited ? [1, false] : [0, true],
      );
    }
  },
);

test("with its records pruned, the ledger of 0.1.0 still tells whose the branch is", async () => {
  await using world = homeOf("ended-ready");
  rmSync(join(world.home, "logs"), { recursive: true });
  expect((await world.run("merge", ISSUE)).code).toBe(0);
});

test("work that failed at implement goes on in its conversation", async () => {
  await using world = homeOf("failed-at-implement");
  const [{ conversation }] = world.record().sessions;
  expect((await carryOn(world)).code).toBe(0);
  expect(world.agent.launches()).toMatchObject([{ resumed: conversation }]);
});

test.each([
  ["is repaired", () => {}, "ready for review"],
  ["has vanished", (repo) => (repo.ci = (commit) => commit.check("other", "success")), "review required"],
])("a check that 0.1.0 left red %s", async (_name, arrange, outcome) => {
  await using world = homeOf("failed-at-ci-watch");
  arrange(world.repo);
  await carryOn(world);
  expect([world.ending().outcome, world.repo.pulls[0].draft]).toEqual([outcome, false]);
});

test("a Session that finished just before its driver of 0.1.0 died is asked for its Handover", async () => {
  await using world = homeOf("died-at-resume");
  world.editRecord(({ driver }) => (driver.session.result = "Half of it."));
  world.agent.script([{ sh: "rm draft.txt" }, { handover: { result: "partial" } }]);
  await world.run("merge", ISSUE);
  expect([world.ending().holds, world.repo.pulls[0].body]).toEqual([
    ["partial"],
    expect.stringContaining("Half of it."),
  ]);
});

test("a Hold that only a record of 0.1.0 tells of outlasts a prune", async () => {
  await using world = homeOf("ended-with-finding");
  expect((await world.run("prune", "--older-than", "0")).stdout).toContain("Removed 1 Command");
  await world.run("merge", ISSUE);
  expect(world.record().holds.map(({ kind }) => kind)).toContain("Security finding");
});
