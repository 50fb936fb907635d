// A night's work on three hosts: real Runs with scripted agents, whose records are then spread over hours.
import { COMMIT } from "../fakes/harness/agent.ts";
import { joinFleet } from "./fleet.ts";
import { asks, commits } from "./scenes.ts";
import { until } from "./until.ts";
import { ConfinedWorld } from "./world.ts";

const MINUTE = 60_000;
const MINUTES = { implement: 34, Repair: 12, Revision: 9, "CI watch": 14 };

const WORKING = [
  { say: "The export builds the whole file in memory. I'll stream it row by row." },
  { sh: "echo 'src/export.ts:41:  const rows = await table.all();'" },
  { say: "Now the tests." },
  { sh: "npm test" },
];

/** By host: each issue's number, title and script. */
const WORK = {
  "build-1": [
    [1, "Retry uploads that time out"],
    [2, "Reject negative sizes", [commits("touch broken sizes.ts")]],
    [5, "Add binary units", [asks("Should KB become 1000 bytes, or should KiB be added beside it?")]],
    [8, "Cache parsed formats"],
    [12, "Stream the CSV export", [WORKING]],
  ],
  "build-2": [
    [3, "Drop the legacy importer"],
    [9, "Test on Node 24", [commits("mkdir -p .github && echo node-24 > .github/versions.txt")]],
    [7, "Parse '1 KB' with a space", [commits("touch broken parse.ts"), [COMMIT], [COMMIT]]],
    [10, "Document the locale option"],
  ],
  "build-3": [
    [4, "Round half to even"],
    [6, "Paginate the audit log", [commits("touch broken audit.ts")]],
    [11, "Format petabytes"],
    [13, "Speed up the formatter"],
  ],
};

/** Gives the first host, which has the others in its fleet. */
export async function livelyNight(hosts: AsyncDisposableStack) {
  const first = hosts.use(new ConfinedWorld({ ci: { max_repairs: 2 } }));
  const fleet = {
    "build-1": first,
    "build-2": hosts.use(first.anotherHost()),
    "build-3": hosts.use(first.anotherHost()),
  };
  const { repo } = first;
  first.program("npm", "exec sleep 7200");
  repo.ci = (commit, pull) => {
    const result = pull.branch === "issue-13" ? "in_progress" : repo.has(commit.sha, "broken") ? "failure" : "success";
    commit.workflow({ jobs: { test: result }, log: "not ok 14 - parse\n##[error]expected '1KB', got null" });
  };

  await Promise.all(
    Object.entries(fleet).map(async ([name, host], at) => {
      for (const [issue, title, script] of WORK[name]) {
        repo.addIssue(issue, { title });
        host.agent.set({ [issue]: script });
        const isLeftLive = issue >= 12;
        if (isLeftLive) host.configure({ ci: { poll_seconds: 5 } });
        await host.run("merge", `acme/widgets#${issue}`, "--model", "opus", ...(isLeftLive ? ["--detach"] : []));
      }
      spreadOverTheNight(host, Date.now() - (400 - 25 * at) * MINUTE);
    }),
  );
  await until(() => first.record(12).activity?.text.includes("npm test"));
  await fleet["build-3"].waitsFor(/to finish/, 13);
  joinFleet(first, fleet);
  return first;
}

function spreadOverTheNight(host, start) {
  let time = start;
  const now = () => new Date(time).toISOString();
  for (const { issue } of host.records().filter(({ outcome }) => outcome)) {
    const scale = 0.6 + (issue.number % 4) * 0.3;
    host.editRecord((record) => {
      record.started_at = now();
      for (const stage of record.stages) {
        stage.began_at = now();
        time += (MINUTES[stage.name] ?? 1) * scale * MINUTE;
      }
      for (const { usage, kind } of record.sessions) usage.cost_usd = (kind === "implement" ? 3.4 : 0.9) * scale;
      record.ended_at = now();
    }, issue.number);
    time += 9 * MINUTE;
  }
}
