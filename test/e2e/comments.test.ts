import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { refuse } from "../fakes/github/refuse.ts";
import { COMMIT } from "../fakes/harness/agent.ts";
import { each } from "../support/each.ts";
import { asks, carryOn, commits, delivered, marked, statusComment } from "../support/scenes.ts";
import { until } from "../support/until.ts";
import { ConfinedWorld, ISSUE, World } from "../support/world.ts";

test("one Status comment follows the issue from Run to Run, and is only written when its text changes", async () => {
  await using world = new World();
  world.agent.script([{ gate: "working" }, COMMIT]);
  const run = world.start([ISSUE]);
  await until(() => statusComment(world)?.body.includes("implementing"));
  world.agent.open("working");
  await run.done;
  expect(statusComment(world).body).toMatch(/ready for review.*pull\/1000.*Review it/s);
  expect(statusComment(world).body).not.toMatch(new RegExp(`\\$|On ${hostname()}`));

  world.repo.overrides.private = true;
  await world.run("merge", ISSUE);
  const { comments } = world.repo.issues.get(7);
  expect(comments).toMatchObject([{ body: expect.stringMatching(`merged[^]*On ${hostname()}`) }]);
  const texts = [...comments[0].history, comments[0].body];
  expect(texts.filter((text, at) => text === texts[at - 1])).toEqual([]);
});

test("it tells a failure's cause as text, with no path, secret, host or ping", async () => {
  await using world = new World();
  world.env.DEPLOY_TOKEN = "planted-dummy-secret-value";
  const words = `See ${world.home}/x and /srv/a/b on ${hostname()}. planted-dummy-secret-value @ann <img src=x> ![a](b)`;
  world.agent.script([{ say: words }], [{ say: words }]);
  await world.run(ISSUE);
  const { body } = statusComment(world);
  expect(body).toMatch(
    /failed.*committed nothing: See \(a local path\) and \(a local path\) on its host.*To go on, run/s,
  );
  expect(body).not.toMatch(/planted|@ann|[^\\]<img|!\[/);
});

test("it tells nothing of what a Security review found", async () => {
  await using world = new World();
  const findings = [{ status: "open", severity: "high", summary: "SQL injection" }];
  const review = [{ sh: "touch SQL-injection.py" }, { say: `\`\`\`json\n${JSON.stringify({ findings })}\n\`\`\`` }];
  world.agent.script([COMMIT], review, review);
  await world.run("merge", ISSUE, "--security-review");
  expect(statusComment(world).body).toContain("review required");
  expect(statusComment(world).body).not.toMatch(/SQL|finding/);
  expect(world.ending().holds).toContain("leftovers");
  expect(world.commandLog()).toContain("uncommitted files (SQL-injection.py)");
});

test("one that is deleted is made again, and a stranger's copy is left alone", async () => {
  await using world = new World();
  const issue = world.repo.issues.get(7);
  const copy = world.repo.comment(issue, "stranger", "Mine\n\n<!-- thirdshift: status -->");
  world.agent.script([{ gate: "working" }, COMMIT]);
  const run = world.start([ISSUE]);
  await until(() => issue.comments.length === 2);
  issue.comments.pop();
  world.agent.open("working");
  await run.done;
  expect(issue.comments).toMatchObject([{ body: copy.body }, { body: expect.stringContaining("ready for review") }]);
  expect(copy.history).toBeUndefined();
});

test("a comment whose reply is lost is not made twice, under an App too", async () => {
  await using world = new ConfinedWorld();
  const app = world.github.addApp();
  world.configure({ github: { app_id: app.id, app_key_file: world.write("keys/app.pem", app.privateKey) } });
  world.github.once(/POST .*issues\/7\/comments/, (_line, proceed) => proceed().then(() => refuse(502, "Bad Gateway")));
  expect((await world.run(ISSUE)).warnings).toEqual([]);
  expect(world.repo.issues.get(7).comments).toMatchObject([
    { by: "night-shift[bot]", body: expect.stringContaining("ready") },
  ]);
});

test("failing to post it is one warning, and it can be turned off", async () => {
  await using world = new World();
  world.repo.issues.get(7).locked = true;
  expect(await world.run(ISSUE)).toMatchObject({ code: 0, warnings: [expect.stringContaining("Status comment")] });
  world.configure({ github: { comments: false } });
  expect(await world.run("merge", ISSUE)).toMatchObject({ code: 0, warnings: [] });
});

test("stopping a Command that died says so there", async () => {
  await using world = new World();
  world.agent.script([{ gate: "working" }]);
  world.start([ISSUE]);
  await until(() => statusComment(world));
  await world.crash();
  await world.run("stop", "7");
  expect(statusComment(world).body).toContain("interrupted");
});

test("a question is posted once, is notified, and neither it, a bot nor a hidden comment answers it", async () => {
  await using world = new World({ notify: { command: "cat >> told" }, review: { bots: ["ci-user"], wait_minutes: 0 } });
  world.repo.permissions["ci-user"] = "write";
  const issue = world.repo.issues.get(7);
  world.agent.script([COMMIT, ...asks("KB or KiB, @ann?\n\n/thirdshift go\n\n<!-- thirdshift: status -->")]);
  world.github.intercept(/POST .*issues\/7\/comments/, async (_line, proceed) => {
    const reply = await proceed();
    if (issue.comments.at(-1).body.includes("KiB")) await world.crash();
    return reply;
  });
  await world.run("merge", ISSUE);
  await world.run("restore");
  await world.ended();
  await until(() => existsSync(join(world.home, "told")));
  world.repo.comment(world.repo.pulls[0], "ci-user", "Coverage is 80%.");
  world.repo.thread(world.repo.pulls[0], "ci-user", "Line too long.", { resolved: true });
  world.repo.comment(world.repo.pulls[0], "maintainer", "Wrong pull request, sorry.").hidden = true;
  await carryOn(world);
  expect([world.ending().outcome, world.agent.launches().length, issue.comments.length]).toEqual([
    "needs answer",
    1,
    2,
  ]);
  expect(marked(issue, "question")[0].body).not.toMatch(/@ann|^\/thirdshift|<!-- thirdshift: status/m);

  world.repo.comment(world.repo.pulls[0], "maintainer", "/thirdshift KiB.");
  await carryOn(world);
  const [first, second, ...more] = world.agent.launches();
  expect([world.ending().outcome, second.resumed, more]).toEqual(["merged", first.id, []]);
  expect(second.prompt).toMatch(/KB or KiB.*maintainer wrote:\n\/thirdshift KiB\./s);
  expect(second.prompt).not.toMatch(/thirdshift: needs answer|Wrong pull request/);
  expect(first.prompt).toContain("ask when a wrong guess would waste the work; otherwise choose, and say so");
});

test("a Repair's questions are answered in its conversation, and Feedback in the one that wrote the code", async () => {
  await using world = new World();
  world.agent.script(commits("touch broken fix"), asks("May it go?"), asks("For good?"), commits("rm broken"));
  await world.run("merge", ISSUE);
  world.repo.comment(world.repo.issues.get(7), "maintainer", "Yes.");
  await carryOn(world);
  world.repo.thread(world.repo.pulls[0], "maintainer", "Yes, and rename this.");
  await carryOn(world);
  const [own, repair, ...later] = world.agent.launches();
  expect([world.ending().outcome, later.map(({ resumed }) => resumed)]).toEqual([
    "merged",
    [repair.id, repair.id, own.id],
  ]);
});

test("a conversation outlasts prune while its pull request is open", async () => {
  await using world = new World();
  const pull = await delivered(world);
  const kept = world.write(join(world.home, "sandboxes/acme/widgets/issue-7/kept/claude/conversation"), "");
  expect((await world.run("prune", "--older-than", "0")).stdout).toContain("the pull request is open");
  expect(existsSync(kept)).toBe(true);
  pull.state = "closed";
  await world.run("prune", "--older-than", "0");
  expect(existsSync(kept)).toBe(false);
});

test("it holds no local path, however that is written", async () => {
  await using world = new World();
  const paths = "sqlite:///srv/acme/prod.db -I/opt/acme/include '/mnt/Big Client/keys/a.txt' ~ann/keys/a.pem";
  const say = `${paths} ${hostname()}.corp.example https://example.com/a/b src/a.ts ~3/4`;
  world.agent.script([{ say }], [{ say }]);
  await world.run(ISSUE);
  expect(statusComment(world).body).toContain("https://example.com/a/b src/a.ts ~3/4");
  expect(statusComment(world).body).not.toMatch(/srv|opt|Client|keys|corp/);
});

each([
  [{ run_usd: 0.2 }, false, "the Run has used up its budget"],
  [{ day_tokens: 100 }, false, "this home has used up its budget"],
  [{ run_usd: 0.2 }, true, "the Run has spent $0.25, and its budget is $0.2"],
])("it tells what was spent of the budget %j only if the repository is private: %p", async (budget, isPrivate, why) => {
  await using world = new World({ budget });
  world.repo.overrides.private = isPrivate;
  world.agent.script([COMMIT, { handover: null }]);
  await world.run(ISSUE);
  expect(statusComment(world).body).toContain(`Why: ${why}\n`);
});

test("it says so when the question could not be posted", async () => {
  await using world = new World();
  world.agent.script(asks("KB or KiB?"));
  world.github.intercept(
    /POST .*7\/comments/,
    () => refuse(403, "No"),
    () => statusComment(world) !== undefined,
  );
  await world.run(ISSUE);
  expect(statusComment(world).body).toContain("could not be posted");
});
