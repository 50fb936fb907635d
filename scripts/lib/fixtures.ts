import { COMMIT, type Step } from "../../test/fakes/harness/agent.ts";
import { capture, fixturePath } from "../../test/support/released.ts";
import { until } from "../../test/support/until.ts";
import { ConfinedWorld, ISSUE, type World } from "../../test/support/world.ts";

const AT_WORK: Step[] = [{ sh: "touch draft.txt" }, { gate: "working" }];
const BREAK: Step[] = [{ sh: "touch broken" }, COMMIT, { say: "Uploads are now retried." }];
const FINDING = { status: "open", severity: "high", summary: "SQL injection in search" };
const FINDS: Step[] = [{ say: JSON.stringify({ findings: [FINDING] }) }];

async function killedAtWork(world: World, launches: (Step[] | null)[], ...flags: string[]): Promise<void> {
  world.agent.script(...launches);
  const run = world.start(["merge", ISSUE, ...flags]);
  await world.agent.reaches("working");
  await until(() => world.record().activity?.text.includes("draft.txt"));
  await run.kill();
}

async function killedAtCall(world: World, call: RegExp, ...flags: string[]): Promise<void> {
  world.github.once(call, () => run.kill().then(() => new Response()));
  const run = world.start(["merge", ISSUE, ...flags]);
  await run.done;
}

const SCENES: Record<string, (world: World) => Promise<unknown>> = {
  "died-at-implement": (world) => killedAtWork(world, [AT_WORK]),
  "died-at-resume": (world) => killedAtWork(world, [[COMMIT, { signal: "SIGKILL" }], AT_WORK]),
  "died-at-security-review": (world) =>
    killedAtWork(world, [null, [{ sh: "ls draft.txt" }, { gate: "working" }]], "--security-review"),
  "died-at-pull-request": (world) => killedAtCall(world, /^POST .*pulls$/),
  "died-at-ci-watch": (world) => killedAtCall(world, /check-runs/),
  "died-at-repair": (world) => killedAtWork(world, [BREAK, AT_WORK]),
  "died-at-self-merge": (world) => killedAtCall(world, /^PUT .*merge$/),
  "died-at-cleanup": (world) => killedAtCall(world, /^DELETE /),
  async "died-in-merge-queue"(world) {
    world.repo.rules.push({ type: "merge_queue" });
    const run = world.start(["merge", ISSUE]);
    await world.waitsFor(/merge queue/);
    await run.kill();
  },
  "died-with-finding"(world) {
    world.agent.script(null, FINDS);
    return killedAtCall(world, /check-runs/, "--security-review");
  },
  "ended-ready": (world) => world.run(ISSUE),
  "ended-with-finding"(world) {
    world.agent.script(null, FINDS);
    return world.run("merge", ISSUE, "--security-review");
  },
  "failed-at-implement"(world) {
    world.agent.script([COMMIT, { fail: "login" }]);
    return world.run(ISSUE);
  },
  "failed-at-ci-watch"(world) {
    world.configure({ ci: { max_repairs: 1 } });
    world.agent.script(BREAK, [COMMIT]);
    return world.run(ISSUE);
  },
};

for (const [name, play] of Object.entries(SCENES)) {
  await using world = new ConfinedWorld();
  await play(world);
  await Bun.write(fixturePath(process.argv[2], name), capture(world));
}
