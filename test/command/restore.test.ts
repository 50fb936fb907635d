import { expect, test } from "bun:test";
import { join } from "node:path";
import { until } from "../support/until.ts";
import { World } from "../support/world.ts";

test("one scan serves all Commands however slow it is, and a deadline ends only its own attempt", async () => {
  await using world = new World({ host: { max_sessions: 3 } });
  world.github.addRepository("acme/slow").addIssue(3);
  const issues = ["acme/widgets#1", "acme/widgets#2", "acme/slow#3"];
  for (const number of [1, 2]) world.repo.addIssue(number);
  world.agent.script([{ say: "Working." }, { gate: "working" }]);
  for (const [index, issue] of issues.entries()) {
    await world.run(issue, "--detach");
    await until(() => world.record(index + 1).sessions[0]?.conversation);
    await world.crash("SIGKILL", index + 1);
  }
  world.github.intercept(/acme\/slow$/, () => new Promise(() => {}));

  const restore = world.spawn([process.execPath, join(import.meta.dir, "../support/slow-restore.ts"), world.binary]);
  const { scans, results } = await restore.stdout.json();
  expect(scans).toBe(1);
  expect(results).toMatchObject([
    { issue: "acme/slow#3", result: "not restored", reason: expect.stringContaining("did not take over within") },
    { issue: "acme/widgets#1", result: "restored" },
    { issue: "acme/widgets#2", result: "restored" },
  ]);
  expect(world.record(3)).toMatchObject({ outcome: null, restores: [] });
});
