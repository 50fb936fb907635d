import { picking, quotaOf } from "../../../test/support/scenes.ts";
import { until } from "../../../test/support/until.ts";
import { ConfinedWorld } from "../../../test/support/world.ts";
import { range } from "./hosts.ts";
import { median, ms, report, timeOnce } from "./measure.ts";

const WATCHERS = 100;
/** A tenth of the default, so that the watches get past their long first sleep. */
const POLL_MS = 500;
const [POLLS_TO_SETTLE, POLLS_COUNTED, POLLS_A_MINUTE] = [100, 60, 12];

/** Pickup, and many Runs at once. */
export async function backlog(): Promise<void> {
  await idlePass();
  await labelToAgent();
  await changelog();
  await manyWatchers();
}

async function idlePass(): Promise<void> {
  const repositories = range(20).map((number) => `acme/project-${number}`);
  await using world = new ConfinedWorld(picking({ pickup: { repositories } }));
  for (const repo of repositories.map((name) => world.github.addRepository(name))) {
    for (const issue of range(5)) repo.label(issue);
  }
  while ((await world.pickUp()).started.length > 0) await world.settles();

  const times: number[] = [];
  const pass = async (): Promise<unknown> => times.push(await timeOnce(() => world.run("pickup")));
  const calls: string[] = await quotaOf(world, () => Array.fromAsync(range(5), pass));
  const queries = calls.filter((line) => line.includes("graphql")).length;
  report(
    `An idle pass: 20 repositories, ${world.records().length} open pull requests`,
    `${ms(median(times))}, ${(calls.length - queries) / 5} REST requests that count, ${queries / 5} GraphQL queries`,
  );
}

async function labelToAgent(): Promise<void> {
  await using world = new ConfinedWorld(picking({ pickup: { poll_seconds: 1 } }));
  world.start(["pickup", "--watch"]);
  const times: number[] = [];
  for (const issue of range(8, 10)) {
    // Just after a poll, which is the worst moment.
    const polls = world.github.count(/issues\?labels/);
    await until(() => world.github.count(/issues\?labels/) > polls);
    world.repo.label(issue);
    times.push(await timeOnce(() => until(() => world.agent.launches(issue).length > 0)));
    await world.settles();
  }
  report("From a label to its agent, with `--watch`, a poll of 1 s and a warm cache", ms(median(times.slice(1))));
}

async function changelog(): Promise<void> {
  await using world = new ConfinedWorld({ host: { max_sessions: 12 }, ci: { poll_seconds: 1, grace_seconds: 0 } });
  world.repo.push("main", { "CHANGELOG.md": "# Changes\n" });
  world.agent.set({ work: 'basename "$PWD" >> CHANGELOG.md' });
  const allOpen = until(() => world.repo.pulls.length === 12);
  world.github.intercept(/^PUT /, (_line, proceed) => allOpen.then(proceed));
  await world.run("merge", ...range(12, 10).map((issue) => `acme/widgets#${world.repo.addIssue(issue).number}`));
  const repairs = world
    .records()
    .flatMap(({ stages }) => stages)
    .filter(({ name }) => name === "Repair");
  report(
    "12 Runs that each add a changelog line",
    `${world.repo.merges.length} merged, with ${repairs.length} Repairs`,
  );
}

async function manyWatchers(): Promise<void> {
  await using world = new ConfinedWorld({ host: { max_sessions: 4 }, ci: { poll_seconds: POLL_MS / 1000 } });
  world.repo.ci = (commit) => commit.check("test", "in_progress");
  await world.run(
    ...range(WATCHERS, 10).map((issue) => `acme/widgets#${world.repo.addIssue(issue).number}`),
    "--detach",
  );
  await until(() => world.records().every(({ waiting }) => /to finish/.test(waiting?.reason)));
  await Bun.sleep(POLLS_TO_SETTLE * POLL_MS);
  const before = world.github.calls.length;
  await Bun.sleep(POLLS_COUNTED * POLL_MS);
  const perMinute = ((world.github.calls.length - before) * POLLS_A_MINUTE) / POLLS_COUNTED;
  report(`${WATCHERS} Runs in CI watch`, `${Math.round(perMinute)} requests in 12 polls, which by default is a minute`);
}
