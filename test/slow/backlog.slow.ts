// 3 homes work through 60 labelled issues with dependencies, under random kills, and one home is lost for good.
import { expect, test } from "bun:test";
import { git } from "../support/git.ts";
import { picking } from "../support/scenes.ts";
import { isRunning, until } from "../support/until.ts";
import { ConfinedWorld } from "../support/world.ts";

const SEED = process.env.THIRDSHIFT_TEST_SEED ?? "20270102";
const ISSUES = 60;
const MOST_KILLS = 30;

let throws = 0;
const dice = (sides) => Bun.hash.murmur32v3(`${SEED} ${throws++}`) % sides;

test(`a backlog, with the seed ${SEED}`, async () => {
  const pickup = { lease_minutes: 0.4, poll_seconds: 1 };
  await using first = new ConfinedWorld(
    picking({ pickup, merge: { always: true }, host: { max_sessions: 2 }, ci: { poll_seconds: 0.3 } }),
  );
  await using second = first.anotherHost();
  await using lost = first.anotherHost();
  const { repo } = first;
  const hosts = [first, second, lost];

  const blockers = new Map();
  for (let issue = 101; issue <= 100 + ISSUES; issue++) {
    const blocker = issue > 103 && dice(2) === 0 ? 101 + dice(issue - 101) : undefined;
    blockers.set(issue, blocker);
    repo.label(issue, blocker && (dice(2) === 0 ? { blockedBy: [blocker] } : { body: `Depends on #${blocker}` }));
  }
  // Each push of a branch is noted with the home that held the Claim until then, and the one that goes along with it.
  first.write(
    `${repo.gitDir}/hooks/post-receive`,
    `#!/bin/sh
    pushed=$(cat); echo "$pushed" | grep -q refs/heads/ || exit 0
    set -- $(echo "$pushed" | grep refs/thirdshift/)
    echo "$3 $(git log -1 --format=%s $1) $(git log -1 --format=%s $2)" >> pushes`,
    0o755,
  );

  const watches = new Map(hosts.map((host) => [host, host.start(["pickup", "--watch"])]));
  const liveOn = (host) => host.records().filter(({ outcome, process_id }) => !outcome && isRunning(process_id));
  let kills = 0;
  await until(async () => {
    if (watches.has(lost) && repo.merges.length >= ISSUES / 3 && liveOn(lost).some((one) => one.pull_request)) {
      await watches.get(lost).kill();
      watches.delete(lost);
      for (const { process_id } of liveOn(lost)) process.kill(process_id, "SIGKILL");
    }
    const live = [...watches.keys()].flatMap(liveOn);
    if (kills < MOST_KILLS && kills < repo.merges.length && live.length > 0) {
      process.kill(live[dice(live.length)].process_id, "SIGKILL");
      kills++;
    }
    await Bun.sleep(200);
    return [...blockers.keys()].every((issue) => repo.issues.get(issue).state === "closed");
  }, 500_000);

  expect([repo.pulls.length, repo.merges.length, watches.has(lost)]).toEqual([ISSUES, ISSUES, false]);
  for (const [issue, blocker] of blockers) {
    const { sha } = repo.pulls.find(({ branch }) => branch === `issue-${issue}`);
    if (blocker) expect(repo.has(sha, `fix-${blocker}.txt`), `#${issue} builds on #${blocker}`).toBe(true);
  }
  const pushes = (await Bun.file(`${repo.gitDir}/pushes`).text()).trim().split("\n");
  const homesOf = (push) => [...push.matchAll(/"home":"(.+?)"/g)].map(([, home]) => home);
  expect(pushes.filter((push) => homesOf(push).length !== 2 || new Set(homesOf(push)).size !== 1)).toEqual([]);
  const lostHome = lost.records()[0].home_id;
  const survivors = Map.groupBy(
    pushes.filter((push) => homesOf(push)[0] !== lostHome),
    (push) => push.split(" ")[0],
  );
  expect([...survivors.values()].filter((some) => new Set(some.flatMap(homesOf)).size > 1)).toEqual([]);
  expect(git(repo.gitDir, ["ls-tree", "--name-only", "main"]).match(/fix-/g)).toHaveLength(ISSUES);
  console.log(`${kills} kills; Runs by home: ${hosts.map((host) => host.records().length).join(", ")}`);
});
