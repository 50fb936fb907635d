// What the agent says of its work, and what the next Run of the issue makes of that.
import { expect, test } from "bun:test";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { COMMIT } from "../fakes/harness/agent.ts";
import { each, long } from "../support/each.ts";
import { git } from "../support/git.ts";
import { atFirstPoll, carryOn, commits, justBefore } from "../support/scenes.ts";
import { ISSUE, PULL, World } from "../support/world.ts";

const ends = (result, say, more = {}) => [{ say }, { handover: { result, ...more } }];
const forgets = (say) => [{ say }, { handover: null }];
const BREAK = commits("touch broken work.txt");
const QUESTION = "Should KB be 1000 or 1024?";

test("partial work is held and closes nothing, until its conversation finishes it", async () => {
  await using world = new World();
  world.agent.script(
    [COMMIT, ...ends("partial", "Downloads are still to do.")],
    [COMMIT, ...ends("done", "Both are done.")],
  );
  expect(await world.run(ISSUE)).toMatchObject({ code: 1, stdout: `${PULL}\n` });
  const [pull] = world.repo.pulls;
  expect(world.ending()).toMatchObject({ outcome: "review required", holds: ["partial"] });
  expect([pull.body.includes("Part of #7"), pull.body.includes("Closes"), pull.draft]).toEqual([true, false, false]);

  expect((await world.run("merge", ISSUE)).code).toBe(0);
  const [first, second] = world.agent.launches();
  expect(second.resumed).toBe(first.id);
  expect(pull.body).toMatch(/Closes #7\n\nBoth are done\.\n\n<sub>/);
  expect(world.records().map(({ sessions }) => sessions[0].usage.cost_usd)).toEqual([0.25, 0.25]);
});

long("partial work that a person merges leaves the issue open, and the next Run begins a new branch", async () => {
  await using world = new World();
  world.repo.ci = (commit) => commit.check("test", "queued");
  world.agent.script([COMMIT, ...ends("partial", "Half.")]);
  const run = world.start([ISSUE]);
  await world.waitsFor(/to finish/);
  world.repo.merge(world.repo.pulls[0]);
  await run.done;
  expect([world.ending().outcome, world.repo.issues.get(7).state]).toEqual(["merged", "open"]);
  world.repo.ci = () => {};
  await world.run(ISSUE);
  expect(world.record().issue_branch).toBe("issue-7-branch-2");
});

test("a missing Handover is asked for once, and then counts as partial", async () => {
  await using world = new World();
  const words = forgets("This is NOT finished, I need a decision.");
  world.agent.script([COMMIT, ...words], words);
  await world.run("merge", ISSUE);
  expect([world.ending().holds, world.repo.issues.get(7).state]).toEqual([["partial"], "open"]);
  expect(world.agent.launches().map(({ prompt }) => prompt.includes("valid Handover"))).toEqual([false, true]);
});

each([
  ["only deletes a scratch file", { sh: "rm notes" }, "review required", "Downloads are still to do."],
  ["commits more", COMMIT, "merged", "All tidy."],
])("partial work is called done after a Resume that %s", async (_name, step, outcome, description) => {
  await using world = new World();
  world.agent.script(
    [COMMIT, { sh: "touch notes" }, ...ends("partial", "Downloads are still to do.")],
    [step, ...ends("done", "All tidy.")],
  );
  await world.run("merge", ISSUE);
  expect([world.ending().outcome, world.repo.pulls[0].body]).toEqual([outcome, expect.stringContaining(description)]);
});

test("a Handover that comes alone, when asked for, keeps the words before it, and may set the title", async () => {
  await using world = new World();
  world.agent.script(
    [COMMIT, ...forgets("Retries thrice.")],
    [{ handover: { result: "done", title: "fix: retry, closes #9" } }],
  );
  await world.run("merge", ISSUE);
  expect(world.repo.pulls[0]).toMatchObject({
    merged: true,
    title: "fix: retry, closes issue #9",
    body: expect.stringContaining("\n\nRetries thrice.\n\n"),
  });
});

each([
  ["no commits", [], 0],
  ["commits", [COMMIT], 1],
])(
  "a question with %s costs no Session until a writer answers, and then goes on in its conversation",
  async (_name, work, pulls) => {
    await using world = new World();
    world.agent.script([...work, { sh: "touch sketch" }, ...ends("question", QUESTION)]);
    expect((await world.run("merge", ISSUE)).code).toBe(1);
    expect(world.ending()).toMatchObject({ outcome: "needs answer", cause: QUESTION });
    expect(world.repo.pulls).toMatchObject(
      Array(pulls).fill({ draft: true, body: expect.stringContaining("Part of #7") }),
    );

    const { comments } = world.repo.issues.get(7);
    comments.push({ by: "stranger", body: "Use 7." });
    await carryOn(world);
    expect([world.ending().outcome, world.agent.launches().length]).toEqual(["needs answer", 1]);

    comments.push({ by: "maintainer", body: "Use 1000." });
    expect((await carryOn(world)).code).toBe(0);
    const [first, second] = world.agent.launches();
    expect(second.resumed).toBe(first.id);
    expect(second.prompt).toMatch(/1000 or 1024[\s\S]*new on the issue[\s\S]*Use 1000\./);
    expect([world.repo.has("main", "sketch"), world.repo.pulls[0].body.includes(QUESTION)]).toEqual([true, false]);
  },
);

test("where drafts aren't to be had, a question's commits get an ordinary pull request", async () => {
  await using world = new World();
  world.repo.lacksDrafts = true;
  world.agent.script([COMMIT, ...ends("question", QUESTION)]);
  await world.run("merge", ISSUE);
  expect([world.ending().outcome, world.repo.pulls.length, world.repo.merges]).toEqual(["needs answer", 1, []]);
});

each([
  ["done", "partial", "review required"],
  ["partial", "done", "review required"],
  ["done", "question", "needs answer"],
])("after work that is %s and a Repair that says %s, it ends as %s", async (work, repair, outcome) => {
  await using world = new World();
  world.agent.script([...BREAK, ...ends(work, "Work.")], [...commits("rm broken"), ...ends(repair, "Repair.")]);
  await world.run("merge", ISSUE);
  expect([world.ending().outcome, world.repo.pulls[0].body]).toEqual([outcome, expect.stringContaining("Part of #7")]);
});

each([
  ["uncommitted files", "touch half.js", "uncommitted files (half.js)"],
  [
    "a lockfile for a new dependency",
    "echo 2 > package.json && git commit -qam Add && echo 2 > package-lock.json",
    "package-lock",
  ],
  ["a rebase half done", "GIT_SEQUENCE_EDITOR='sed -i.old s/^pick/edit/' git rebase -qi HEAD~", "half done"],
  ["changes in a stash", "echo more >> work.txt && git stash -q", "in a stash"],
  ["commits on another branch", "git switch -qc other && git commit -q --allow-empty -m More", "another branch"],
])("%s hold the merge, until a Session ends done and clean", async (_name, sh, cause) => {
  await using world = new World();
  world.repo.push("main", { "package.json": "1", "package-lock.json": "1" });
  const mend = { sh: "git rebase --abort; git switch -q issue-7; git stash pop; git add -A; git commit -qm Rest" };
  world.agent.script([COMMIT, { sh }], [{ say: "It stays." }], [mend]);
  await world.run("merge", ISSUE);
  expect(world.ending()).toEqual({
    outcome: "review required",
    holds: ["leftovers"],
    cause: expect.stringContaining(cause),
  });
  expect((await carryOn(world)).code).toBe(0);
});

test("what a checkout or an install leaves dirty is neither a loose end nor a Hold", async () => {
  await using world = new World();
  world.repo.push("main", {
    "package.json": "1",
    "package-lock.json": "1",
    "dos.txt": "a\r\n",
    ".gitattributes": "*.txt text\n",
  });
  const install =
    "touch dos.txt pdm.lock .pnp.cjs; mkdir node_modules .yarn; touch node_modules/a .yarn/install-state.gz; echo 2 > package-lock.json";
  world.agent.script([
    { sh: `${install}; touch fix; git add fix; git commit -qm Fix; git status --short > "$AGENT_DIR/dirty"` },
  ]);
  await world.run("merge", ISSUE);
  expect([world.agent.lines("dirty").length, world.ending().outcome, world.agent.launches().length]).toEqual([
    6,
    "merged",
    1,
  ]);
});

long("nor is a stash that was taken back, or one that the driver made", async () => {
  await using world = new World();
  world.repo.classicStrict = true;
  world.repo.push("main", { "package-lock.json": "1" });
  const install = { sh: "echo 2 > package-lock.json; git stash -q; git stash pop -q" };
  world.agent.script([COMMIT, install], commits("rm broken"));
  atFirstPoll(world, (_pull, repo) => repo.push("main", { "package-lock.json": "3", broken: "" }));
  const { stderr } = await world.run("merge", ISSUE);
  expect([stderr, world.ending().outcome, world.agent.launches().length]).toEqual([
    expect.stringContaining("in a stash, out of the merge's way"),
    "merged",
    2,
  ]);
});

each([
  ["commits on it", "touch b && git add b && git commit -qm More", 2],
  ["makes no commit there", "true", 1],
])("an agent that visits another branch is told only of what it left: it %s", async (_name, sh, launches) => {
  await using world = new World();
  const visit = { sh: `git switch -qc side && ${sh} && git switch -q issue-7` };
  world.agent.script([COMMIT, visit], [{ say: "That was only a trial." }]);
  await world.run("merge", ISSUE);
  expect([world.ending().outcome, world.agent.launches().length]).toEqual(["merged", launches]);
});

long("merge on a ready pull request needs no Session and no Workspace, and leaves the description", async () => {
  await using world = new World();
  await world.run(ISSUE);
  const { body } = world.repo.pulls[0];
  rmSync(join(world.home, "repos"), { recursive: true });
  const { code, stderr } = await world.run("merge", ISSUE, "--model", "other");
  expect([code, world.stages(), world.agent.launches().length]).toEqual([0, ["CI watch", "Self-merge", "cleanup"], 1]);
  expect([world.repo.pulls[0].body, stderr.includes("Workspace")]).toEqual([body, false]);
  expect(existsSync(join(world.home, "ledgers/acme/widgets/issue-7"))).toBe(false);
});

test("stopped work is carried on in its conversation, which is told of an edit", async () => {
  await using world = new World();
  world.agent.script([COMMIT, { gate: "working" }]);
  const run = world.start(["merge", ISSUE]);
  await world.agent.reaches("working");
  await run.kill("SIGINT");
  world.repo.issues.get(7).body = "Retry five times.";
  expect((await carryOn(world)).code).toBe(0);
  const [first, second] = world.agent.launches();
  expect(second.resumed).toBe(first.id);
  expect(second.prompt).toMatch(/Retry five times[\s\S]*has been edited[\s\S]*Retry three times/);
});

test("another Harness carries stopped work on in a conversation of its own", async () => {
  await using world = new World();
  world.agent.script([COMMIT, { fail: "login" }]);
  await world.run(ISSUE);
  expect(await world.run(ISSUE, "--harness", "codex")).toMatchObject({ code: 0, warnings: [] });
  expect(world.agent.launches()[1].resumed).toBeUndefined();
});

long("a Repair that was stopped halfway is finished before anything is merged, although CI is green", async () => {
  await using world = new World();
  world.agent.script(BREAK, [...commits("rm broken"), { gate: "repairing" }], [COMMIT]);
  const run = world.start(["merge", ISSUE]);
  await world.agent.reaches("repairing");
  await run.kill("SIGINT");
  expect((await carryOn(world)).code).toBe(0);
  const [, repair, rest] = world.agent.launches();
  expect([world.stages()[0], rest.resumed, world.repo.read("main", "work.txt")]).toEqual(["Repair", repair.id, "work"]);
});

long("finished work whose push failed is pushed by the next Run, with no Session", async () => {
  await using world = new World();
  const mend = world.github.intercept(
    /git-receive-pack/,
    () => new Response(null, { status: 400 }),
    world.isPastPreflight,
  );
  await world.run("merge", ISSUE);
  mend();
  expect([(await carryOn(world)).code, world.stages()[0], world.agent.launches().length]).toEqual([
    0,
    "pull request",
    1,
  ]);
});

test.each(["mine", "origin"])(
  "work that the agent has made look pushed to %s is not deleted with its Workspace",
  async (remote) => {
    await using world = new World({ security: { review: true } });
    world.agent.script([COMMIT, { sh: `git update-ref refs/remotes/${remote}/x HEAD` }, { fail: "login" }]);
    await world.run(ISSUE);
    expect(git(world.workspace(), ["log", "-1", "--format=%s"])).toBe("Work");
  },
);

each([
  ["{", "is damaged"],
  ['{"version": 3}', "Upgrade thirdshift"],
])("a Ledger that reads %s stops a Run before it begins", async (text, message) => {
  await using world = new World();
  world.write(join(world.home, "ledgers/acme/widgets/issue-7"), text);
  expect([(await world.run("merge", ISSUE)).stderr, world.records()]).toEqual([expect.stringContaining(message), []]);
});

test("a comment from before the question is no answer to it", async () => {
  await using world = new World();
  world.agent.script([{ gate: "working" }, ...ends("question", "Drop the table?")]);
  const run = world.start([ISSUE]);
  await world.agent.reaches("working");
  world.repo.issues.get(7).comments.push({ by: "maintainer", body: "Yes, thanks for picking this up." });
  world.agent.open("working");
  await run.done;
  await carryOn(world);
  expect([world.ending().outcome, world.agent.launches().length]).toEqual(["needs answer", 1]);
});

long("a question in the middle of a conflict ends the Run, and what was resolved is kept", async () => {
  await using world = new World();
  const colleague = () => world.repo.push("issue-7", { a: "theirs", b: "theirs" });
  const asking = [{ sh: "echo resolved > a; git add a" }, ...ends("question", "Whose b?")];
  world.agent.script([COMMIT, { fail: "login" }], commits("echo mine > a; echo mine > b"), asking);
  await world.run(ISSUE);
  justBefore(world, /git-receive-pack/, colleague);
  await carryOn(world);
  expect([world.ending().outcome, world.agent.launches().length]).toEqual(["needs answer", 3]);
  expect(git(world.workspace(), ["show", ":a"])).toBe("resolved");
});

long("finished work that is lost before its push is done again, though a colleague has pushed since", async () => {
  await using world = new World();
  world.agent.script([COMMIT, ...ends("partial", "Half.")]);
  await world.run(ISSUE);
  world.repo.push("issue-7", { typo: "x" });
  const mend = world.github.intercept(
    /git-receive-pack/,
    () => new Response(null, { status: 400 }),
    world.isPastPreflight,
  );
  await carryOn(world);
  mend();
  world.repo.push("issue-7", { typo: "y" });
  rmSync(world.workspace(), { recursive: true });
  await carryOn(world);
  expect(world.repo.has("issue-7", "fix-7.txt")).toBe(true);
});

test("pushed work is not carried on towards another Base branch unasked", async () => {
  await using world = new World();
  world.repo.push("release", { old: "x" });
  world.agent.script([COMMIT, { fail: "login" }]);
  await world.run(ISSUE, "--base", "release");
  expect((await world.run("merge", ISSUE)).stderr).toContain("Give --base release");
});
