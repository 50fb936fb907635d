// 24 merging Runs on one repository, under random kills, bad replies and people's actions. The seed fixes what is
// done to each issue and the order of the dice; the machine's timing still varies from one run to the next.
import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { scan } from "../../src/proc/marks.ts";
import { refuse } from "../fakes/github/refuse.ts";
import { git } from "../support/git.ts";
import { isRunning, until } from "../support/until.ts";
import { ConfinedWorld } from "../support/world.ts";

const SEED = process.env.THIRDSHIFT_TEST_SEED ?? "20270102";
const RUNS = 24;
const MOST_KILLS = 60;

function dice(name) {
  let throws = 0;
  return (sides) => Bun.hash.murmur32v3(`${SEED} ${name} ${throws++}`) % sides;
}

/** Each happens once the pull request is open and before its CI ends, and leads to one outcome. */
const PEOPLE = {
  "nobody steps in": { outcome: "merged", act() {} },
  "nobody steps in here either": { outcome: "merged", act() {} },
  "main moves": { outcome: "merged", act: (repo, pull) => repo.push("main", { [`other-${pull.number}`]: "x" }) },
  "an approval": { outcome: "merged", act: (repo, pull) => repo.review(pull, "maintainer", "APPROVED") },
  "a label": { outcome: "review required", act: (_repo, pull) => pull.labels.push("do-not-merge") },
  "a draft": { outcome: "review required", act: (_repo, pull) => (pull.draft = true) },
  "a review": { outcome: "review required", act: (repo, pull) => repo.review(pull, "maintainer", "CHANGES_REQUESTED") },
  "a push": { outcome: "review required", act: (repo, pull) => repo.push(pull.branch, { theirs: "x" }) },
  "an edit": { outcome: "review required", act: (_repo, _pull, issue) => (issue.body = "Something else.") },
  "a closed issue": { outcome: "interrupted", act: (_repo, _pull, issue) => (issue.state = "closed") },
  "a closed pull request": { outcome: "failed", act: (_repo, pull) => (pull.state = "closed") },
};

const BAD_REPLIES = [
  () => refuse(502, "Bad Gateway"),
  () => refuse(429, "Too many requests", { "retry-after": "1" }),
  (proceed) => proceed().then(() => refuse(504, "Gateway Timeout")),
];
const BAD_READS = [() => new Response(""), () => new Response('{"number": 7, "ti'), () => new Response("<html>")];

test(`chaos with the seed ${SEED}`, async () => {
  await using world = new ConfinedWorld({ ci: { poll_seconds: 0.3 }, host: { max_sessions: 6 } });
  const { repo, github, agent } = world;
  const choose = dice("plan");
  const plans = Array.from({ length: RUNS }, (_, index) => ({
    issue: repo.addIssue(index + 1),
    person: Object.keys(PEOPLE)[choose(Object.keys(PEOPLE).length)],
    breaksCi: choose(3) === 0,
  }));

  // Each commit is noted outside the Workspace, so that a lost one shows.
  world.write("hooks/post-commit", `#!/bin/sh\ngit rev-parse HEAD >> "${agent.folder}/commits-\${PWD##*-}"\n`, 0o755);
  git(world.dir, ["config", "--file", "user/.gitconfig", "core.hooksPath", `${world.dir}/hooks`]);
  const breaking = plans.filter(({ breaksCi }) => breaksCi).map(({ issue }) => issue.number);
  agent.set({
    work: `n=\${PWD##*-}; echo done > fix-$n.txt; case $n in ${["0", ...breaking].join("|")}) touch broken;; esac`,
  });

  const { ci } = repo;
  const steppedIn = new Set();
  repo.ci = (commit, pull) => {
    const { issue, person } = plans[Number(/\d+/.exec(pull.branch)[0]) - 1];
    if (steppedIn.has(issue)) return ci(commit);
    steppedIn.add(issue);
    const run = commit.workflow({ jobs: { test: "in_progress" } });
    setTimeout(() => {
      PEOPLE[person].act(repo, pull, issue);
      commit.finish(run, repo.has(commit.sha, "broken") ? "failure" : "success");
    }, choose(3000));
  };

  const started = await Promise.all(
    plans.map(({ issue }) => world.run("merge", `acme/widgets#${issue.number}`, "--detach")),
  );
  expect(started.map(({ code }) => code)).toEqual(plans.map(() => 0));

  const [reply, victim] = [dice("replies"), dice("kills")];
  const calm = github.intercept(/./, (line, proceed) => {
    const bad = /^GET \/repos/.test(line) ? [...BAD_REPLIES, ...BAD_READS] : BAD_REPLIES;
    return reply(80) === 0 ? bad[reply(bad.length)](proceed) : proceed();
  });
  const marks = new Set();
  let kills = 0;
  await until(async () => {
    const open = world.records().filter(({ outcome }) => !outcome);
    for (const { driver } of open) marks.add(driver.mark);
    const { commands } = await world.status();
    const live = commands.filter(({ state }) => state === "live");
    if (kills < MOST_KILLS && live.length > 0) {
      const { process_id } = live[victim(live.length)];
      if (isRunning(process_id)) process.kill(process_id, victim(4) === 0 ? "SIGTERM" : "SIGKILL");
      kills++;
    }
    // By name, so that one which is killed five times running isn't left for a person.
    const died = commands.filter(({ state }) => state === "died").map(({ id }) => id);
    if (died.length > 0) await world.run("restore", ...died);
    return open.length === 0;
  }, 500_000);
  calm();
  await until(() => world.records().every(({ process_id }) => !isRunning(process_id)));
  console.log(`${kills} kills, ${github.calls.length} calls, ${repo.merges.length} merges`);

  for (const { issue, person } of plans) {
    const { number } = issue;
    const [branch, { outcome }] = [`issue-${number}`, PEOPLE[person]];
    const pulls = repo.pulls.filter((pull) => pull.branch === branch);
    const story = `${person}:\n${world.commandLog(number)}`;
    expect([world.record(number).outcome, pulls.length, pulls[0].merged], story).toEqual([
      outcome,
      1,
      outcome === "merged",
    ]);
    expect(repo.has("main", `fix-${number}.txt`), story).toBe(outcome === "merged");
    const workspace = world.workspace(branch);
    const isKept = (commit) =>
      repo.contains("main", commit) ||
      repo.contains(branch, commit) ||
      (existsSync(workspace) && git(workspace, ["branch", "--contains", commit]) !== "");
    expect(
      agent.lines(`commits-${number}`).filter((commit) => !isKept(commit)),
      story,
    ).toEqual([]);
  }
  expect([repo.has("main", "broken"), repo.has("main", "theirs"), world.records().length]).toEqual([
    false,
    false,
    RUNS,
  ]);
  expect([...(await scan()).values()].filter((mark) => marks.has(mark))).toEqual([]);
});
