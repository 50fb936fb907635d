// Kills a merging Run that needs one Repair and one Revision at a chosen point, restores it, and checks that nothing came out differently.

import { expect } from "bun:test";
import { existsSync, mkdirSync, readFileSync, watch } from "node:fs";
import { join } from "node:path";
import { scan } from "../../src/proc/marks.ts";
import { each } from "../support/each.ts";
import { git } from "../support/git.ts";
import { marked } from "../support/scenes.ts";
import { isRunning, until } from "../support/until.ts";
import { IS_THOROUGH, ISSUE, World } from "../support/world.ts";

const SEED = 20270102;
const SAMPLE_PER_KIND = IS_THOROUGH ? 6 : 2;

/** Each arms one kind of point, before and after each effect, and returns a count of the points passed. */
const KINDS = {
  "GitHub call"(world, at, kill) {
    let points = 0;
    world.github.intercept(/./, async (_line, proceed) => {
      if (++points === at) return kill().then(() => new Response());
      const reply = await proceed();
      if (++points === at) await kill();
      return reply;
    });
    return () => points;
  },

  "git call"(world, at) {
    const counter = join(world.agent.folder, "git-points");
    const point = `echo >> '${counter}'; [ "$(wc -l < '${counter}')" -ne ${at} ] || ${world.killSwitch()}`;
    const real = `'${Bun.which("git")}' "$@"`;
    // Only the driver passes -C.
    world.program("git", `[ "$1" = -C ] || exec ${real}\n${point}\n${real}; code=$?\n${point}\nexit $code`);
    return () => readFileSync(counter).length;
  },

  // Seen from outside, so the kill lands a moment after the temporary file appears or is renamed.
  "record write"(world, at, kill) {
    let points = 0;
    mkdirSync(world.logs, { recursive: true });
    watch(world.logs, (_event, name) => name?.includes(".command.json") && ++points === at && kill())
      .on("error", () => {})
      .unref();
    return () => points;
  },

  "Session event"(world, at) {
    world.agent.set({ crashAt: at, killSwitch: world.killSwitch() });
    return () => readFileSync(join(world.agent.folder, "points")).length;
  },
};

/** `targets` has the point to die at, by its kind. Returns how many points of each of those kinds were passed. */
async function runAndCrash(targets: Record<string, number>) {
  await using world = new World();
  // Each commit is noted outside the Workspace, so that a lost one shows.
  const hook = world.write(
    "hooks/post-commit",
    `#!/bin/sh\ngit rev-parse HEAD >> '${world.agent.folder}/commits'\n`,
    0o755,
  );
  git(world.dir, ["config", "--file", "user/.gitconfig", "core.hooksPath", join(hook, "..")]);
  world.agent.set({ work: "echo done > fix.txt && touch broken" });

  const { ci } = world.repo;
  world.repo.ci = (commit, pull) => {
    ci(commit);
    if (world.repo.has(commit.sha, "broken") || pull.threads.length > 0) return;
    world.repo.thread(pull, "maintainer", "Rename it.");
    world.repo.comment(pull, "maintainer", "/thirdshift and test it");
  };

  const counters = Object.entries(targets).map(([kind, at]) => [kind, KINDS[kind](world, at, () => run.kill())]);
  const run = world.start(["merge", ISSUE]);
  await run.done;
  const passed = counters.map(([kind, points]) => [kind, points()]);
  const firstMark = world.record()?.driver.mark;

  // Killed before its record was written, it has done nothing, and is simply started again.
  const again = await (world.record() ? world.run("restore") : world.run("merge", ISSUE));
  expect(again.code, again.stderr).toBe(0);
  const record = await world.ended();
  await until(() => !isRunning(record.process_id));

  expect(record.outcome, world.commandLog()).toBe("merged");
  expect([world.records().length, world.repo.pulls.length, world.repo.merges.length]).toEqual([1, 1, 1]);
  expect(record.stages.filter(({ name }) => name === "Repair")).toHaveLength(1);
  const [pull] = world.repo.pulls;
  expect([marked(pull, "reply").length, marked(pull.threads[0], "reply").length]).toEqual([1, 1]);
  expect(world.record().sessions.filter(({ kind }) => kind.startsWith("revision"))).toHaveLength(1);
  expect(world.repo.issues.get(7).comments).toMatchObject([{ body: expect.stringContaining("thirdshift: merged") }]);
  expect(world.agent.lines("commits").filter((commit) => !world.repo.contains("main", commit))).toEqual([]);
  expect([world.repo.has("main", "fix.txt"), world.repo.has("main", "broken")]).toEqual([true, false]);
  expect([world.repo.tip("issue-7"), world.repo.issues.get(7).state, existsSync(world.workspace())]).toEqual([
    undefined,
    "closed",
    false,
  ]);
  expect([...(await scan()).values()].filter((mark) => [firstMark, record.driver.mark].includes(mark))).toEqual([]);
  expect(await world.status()).toMatchObject({ commands: [], unreadable: [] });
  return passed;
}

const NOWHERE = Object.fromEntries(Object.keys(KINDS).map((kind) => [kind, 0]));

for (const [kind, count] of await runAndCrash(NOWHERE)) {
  const all = Array.from({ length: count }, (_, index) => index + 1);
  const shuffled = all.toSorted((a, b) => Bun.hash.crc32(`${SEED} ${a}`) - Bun.hash.crc32(`${SEED} ${b}`));
  const points = process.env.THIRDSHIFT_TEST_SWEEP === "all" ? all : shuffled.slice(0, SAMPLE_PER_KIND);
  each(points)(`killed at ${kind} point %d of ${all.length}`, async (at) => {
    await runAndCrash({ [kind]: at });
  });
}
