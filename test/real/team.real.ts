// A night as a team has it: three hosts over real ssh, each with another real CLI, and then the morning on a laptop.
import { expect, test } from "bun:test";
import { until } from "../support/until.ts";
import { ConfinedWorld } from "../support/world.ts";
import { HARNESSES, withHarness } from "./harnesses.ts";
import { ModelServer } from "./model-server.ts";
import { reachBySsh } from "./sshd.ts";
import { CACHE } from "./tools.ts";

const [VAGUE, REVIEWED, KILLED] = [14, 15, 16];
const ISSUES = Array.from({ length: 15 }, (_, at) => at + 10);
const BLOCKERS = { 11: 10, 12: 11, 20: 19 };

const ends = (words, handover) => ({ say: `${words}\n\n\`\`\`json\n${JSON.stringify(handover)}\n\`\`\`` });

/** It goes by what the conversation holds so far. */
function agent(request) {
  const issue = Number(/Task (\d+)/.exec(request)[1]);
  const commit = (file) => ({ run: `echo ${issue} > ${file} && git add -A && git commit -qm 'Add ${file}'` });
  if (issue === VAGUE && !request.includes("Use KiB")) return ends("KB or KiB?", { result: "question" });
  if (issue === KILLED && !request.includes("sleep 601")) return { run: "sleep 601" };
  if (!request.includes(`Add task-${issue}`)) return commit(`task-${issue}`);
  if (!request.includes("Needs a note")) return ends("Done.", { result: "done" });
  if (!request.includes("Add note")) return commit("note");
  return ends("Noted.", {
    result: "done",
    replies: [{ to: /## Item (\d+)/.exec(request)[1], text: "Added.", done: true }],
  });
}

test("15 issues with blockers, a question, a review and a kill all land once", async () => {
  using model = new ModelServer();
  model.turns = [agent];
  await using stack = new AsyncDisposableStack();
  const laptop = stack.use(new ConfinedWorld({ merge: { always: true }, host: { max_sessions: 1 } }, CACHE));
  const names = ["claude", "codex", "opencode"];
  const hosts = names.map((name) => withHarness(stack.use(laptop.anotherHost()), name, model));
  const { repo } = laptop;
  await reachBySsh(laptop, Object.fromEntries(hosts.map((host, at) => [`build-${at + 1}`, host])));
  laptop.configure({ fleet: { hosts: ["build-1", "build-2", "build-3"] } });
  const type = async (...args) => {
    const { stdout, stderr, code } = await laptop.run(...args);
    console.log(`$ thirdshift ${args.join(" ")}\n${stdout}${stderr}`);
    expect(code).toBe(0);
    return stdout;
  };

  for (const issue of ISSUES) {
    repo.label(issue, { title: `Task ${issue}`, body: BLOCKERS[issue] ? `Depends on #${BLOCKERS[issue]}` : "Do it." });
  }
  repo.issues.get(REVIEWED).labels.push("hold");
  for (const [at, host] of hosts.entries()) {
    const harness = { [names[at]]: { model: HARNESSES[names[at]].flags[1] } };
    host.configure({ harness, pickup: { repositories: ["acme/widgets"], poll_seconds: 1 }, ci: { poll_seconds: 1 } });
    host.start(["pickup", "--watch"]);
  }

  const isAsleep = (host) =>
    host.record(KILLED) && model.requests.some((request) => request.includes(`Task ${KILLED}`));
  await until(() => hosts.some(isAsleep), 200_000);
  await type("status", "--fleet");
  await hosts.find(isAsleep).crash("SIGKILL", KILLED);
  await until(() => repo.merges.length === ISSUES.length - 2, 400_000);
  await Promise.all(hosts.map((host) => host.settles()));

  expect(await type("inbox", "--fleet")).toMatch(/13 merged · 1 question · 1 to review · 0 failed.*^answer .*#14/ms);
  await type("show", String(KILLED));
  expect(await type("tell", String(VAGUE), "Use KiB.")).toMatch(/^14-\S+\n$/);
  const pull = repo.pulls.find(({ branch }) => branch === `issue-${REVIEWED}`);
  const thread = repo.thread(pull, "maintainer", "Needs a note.", { path: `task-${REVIEWED}` });
  await until(() => thread.comments.length === 2, 200_000);
  expect(thread.comments[1].body).toContain("Added.");
  thread.resolved = true;
  repo.issues.get(REVIEWED).labels.pop();
  await until(() => repo.merges.length === ISSUES.length, 200_000);
  await Promise.all(hosts.map((host) => host.settles()));

  expect(await type("inbox", "--fleet")).toContain("Nothing needs a person.");
  const landed = repo.merges.map(({ number }) => repo.pulls.find((one) => one.number === number).branch);
  expect([repo.pulls.length, repo.has("main", "note")]).toEqual([ISSUES.length, true]);
  for (const [issue, blocker] of Object.entries(BLOCKERS)) {
    expect(landed.indexOf(`issue-${issue}`)).toBeGreaterThan(landed.indexOf(`issue-${blocker}`));
  }
}, 900_000);
