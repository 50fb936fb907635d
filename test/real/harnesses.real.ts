// The compiled binary with each real CLI.
import { describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { scan } from "../../src/proc/marks.ts";
import { until } from "../support/until.ts";
import { ISSUE } from "../support/world.ts";
import { HARNESSES, handsOver, worldWith } from "./harnesses.ts";
import { ModelServer } from "./model-server.ts";

const COMMIT = { run: "echo fixed > fix.txt && git add -A && git commit -qm Fix" };
const DONE = handsOver("Uploads are retried.");

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

const carrying = async (mark) => [...(await scan()).values()].filter((one) => one === mark).length;

describe.each(Object.keys(HARNESSES))("%s", (name) => {
  const { flags, sends, instructions, views } = HARNESSES[name];

  test("a whole Run, with its Model and Effort, and the network in reach", async () => {
    using model = new ModelServer();
    const reach = {
      run: `node -e 'fetch(process.argv[1]).then((reply) => console.log(reply.status))' ${model.url} | tee reached`,
    };
    await using world = worldWith(name, model, reach, COMMIT, DONE);
    expect(await world.run("merge", ISSUE, ...flags)).toMatchObject({ code: 0, warnings: [] });
    expect([world.repo.read("main", "fix.txt"), world.repo.read("main", "reached")]).toEqual(["fixed", "404"]);
    expect(world.repo.pulls[0].body).toContain("\n\nUploads are retried.\n\n<sub>");
    for (const sent of [/Retry three times/, ...sends]) expect(model.requests[0]).toMatch(sent);
    expect(world.record().sessions).toMatchObject([{ resumes: 0, usage: { input_tokens: 300, output_tokens: 60 } }]);
  });

  test("it follows the user's instructions, and finds none of their secrets", async () => {
    using model = new ModelServer();
    await using world = worldWith(name, model, { run: "cat ~/.netrc; touch ~/outside; printenv" }, COMMIT, DONE);
    world.write(`user/${instructions}`, "Always think of the narwhal.");
    world.write("user/.netrc", "planted-dummy-secret");
    world.env.DEPLOY_TOKEN = "planted-dummy-secret";
    expect(await world.run(ISSUE, ...flags)).toMatchObject({ code: 0, warnings: [] });
    for (const sent of [/think of the narwhal/, /No such file/]) expect(model.requests[1]).toMatch(sent);
    for (const secret of ["planted-dummy", world.github.token]) expect(model.requests[1]).not.toContain(secret);
    expect(existsSync(`${world.env.HOME}/outside`)).toBe(false);
  });

  test.each([[[]], [["--no-sandbox"]]])("it can look at the issue's screenshot, with the flags %j", async (more) => {
    using model = new ModelServer();
    await using world = worldWith(name, model);
    world.repo.addIssue(7, { body: world.github.attach(Buffer.from(PIXEL, "base64")) });
    if (name === "claude")
      world.configure({
        harness: { claude: { permission_args: ["--permission-mode", "acceptEdits", "--allowedTools", "Bash"] } },
      });
    model.turns = [views(join(world.home, "sandboxes/acme/widgets/issue-7/given/images/1.png")), COMMIT, DONE];
    expect(await world.run(ISSUE, ...flags, ...more)).toMatchObject({ code: 0, warnings: [] });
    expect(model.requests[1]).toContain(PIXEL.slice(0, 20));
  });

  test("a Resume's usage counts once", async () => {
    using model = new ModelServer();
    await using world = worldWith(name, model, { say: "Nothing yet." }, COMMIT, DONE);
    expect((await world.run(ISSUE, ...flags)).code).toBe(0);
    const [{ usage, resumes }] = world.record().sessions;
    expect({ resumes, ...usage }).toMatchObject({ resumes: 1, input_tokens: 300, output_tokens: 60 });
  });

  test("kill -9 in a tool call, then a Restore, and the earlier conversation reaches the model", async () => {
    using model = new ModelServer();
    await using world = worldWith(
      name,
      model,
      { run: "echo remember-the-walrus" },
      { run: "sleep 1; touch in-tool; sleep 600" },
      COMMIT,
      DONE,
    );
    world.start([ISSUE, ...flags]);
    await until(() => existsSync(join(world.workspace(), "in-tool")));
    const { driver, sessions } = world.record();
    await world.crash();
    await until(async () => (await carrying(driver.mark)) === 0);

    expect((await world.run("restore")).code).toBe(0);
    expect(await world.ended()).toMatchObject({
      outcome: "ready for review",
      sessions: [{ conversation: sessions[0].conversation }],
    });
    for (const sent of [/remember-the-walrus/, ...sends]) expect(model.requests[2]).toMatch(sent);
    expect(world.repo.has("issue-7", "in-tool")).toBe(true);
  });

  test("an answer goes on in its conversation, whose usage counts once", async () => {
    using model = new ModelServer();
    const question = { say: 'How many, walrus?\n\n```json\n{"result": "question"}\n```' };
    await using world = worldWith(name, model, question, COMMIT, DONE);
    await world.run(ISSUE, ...flags);
    world.repo.issues.get(7).comments.push({ by: "maintainer", body: "Eleven." });
    expect(await world.run(ISSUE, ...flags)).toMatchObject({ code: 0, warnings: [] });
    const [asked, answered] = world.records().map(({ sessions: [session] }) => session);
    expect(answered).toMatchObject({ conversation: asked.conversation, usage: { input_tokens: 200 } });
    expect(model.requests[1]).toContain("Eleven.");
  });

  test("a kill before the conversation exists starts it afresh", async () => {
    using model = new ModelServer();
    await using world = worldWith(name, model, "hang");
    world.start([ISSUE, ...flags]);
    await until(() => model.requests.length > 0);
    await world.crash();
    model.turns = [COMMIT, DONE];
    await world.run("restore");
    expect((await world.ended()).outcome).toBe("ready for review");
    expect(model.requests.at(-1)).toContain("Retry three times");
  });

  test("a conversation that the CLI has lost is replaced", async () => {
    using model = new ModelServer();
    await using world = worldWith(name, model, { run: "true" }, "hang");
    world.start([ISSUE, ...flags]);
    await until(() => model.requests.length > 1 && world.record().sessions[0].conversation);
    await world.crash();
    world.editRecord(
      ({ sessions: [session] }) =>
        (session.conversation = session.conversation.replace(/.{6}$/, "000000").replace(/^[\da-f]{8}-/, "00000000-")),
    );
    model.turns = [COMMIT, DONE];
    await world.run("restore");
    expect((await world.ended()).outcome).toBe("ready for review");
    expect(world.commandLog()).toContain("can't be resumed");
  });

  test.each([
    ["a rejected key", 401, "is not logged in"],
    ["an unknown Model", 404, "doesn't know the Model"],
  ])("%s fails the Run with the remedy", async (_what, status, cause) => {
    using model = new ModelServer();
    await using world = worldWith(name, model, { status });
    await world.run(ISSUE, ...flags);
    expect(world.record()).toMatchObject({
      outcome: "failed",
      cause: expect.stringContaining(cause),
      sessions: [{ resumes: 0 }],
    });
  });

  test("a usage limit becomes a wait", async () => {
    using model = new ModelServer();
    await using world = worldWith(name, model, { status: 429, headers: { "retry-after": "7200" } });
    // opencode waits without a word, which only the silence gives away.
    if (name === "opencode") world.configure({ session: { silence_minutes: 0.3 } });
    world.start([ISSUE, ...flags]);
    await world.waitsFor(/usage limit/);
    expect([world.record().outcome, await carrying(world.record().driver.mark)]).toEqual([null, 0]);
  });
});

test("unconfined, claude's auto mode behind a gateway fails, and names the setting", async () => {
  using model = new ModelServer();
  await using world = worldWith("claude", model, COMMIT, DONE);
  await world.run(ISSUE, "--no-sandbox");
  expect(world.record().cause).toMatch(/behind a gateway.*harness\.claude\.permission_args/);
});

test.each(["codex", "opencode"])("unconfined, %s can't write outside the Workspace", async (name) => {
  using model = new ModelServer();
  await using world = worldWith(name, model);
  model.turns = [{ run: `touch ${world.env.HOME}/outside` }, COMMIT, DONE];
  expect((await world.run(ISSUE, "--no-sandbox", ...HARNESSES[name].flags)).code).toBe(0);
  expect(existsSync(`${world.env.HOME}/outside`)).toBe(false);
});

test.each([
  ["codex", "gpt-6-sol", "minimal", "Use one of: low, medium, high, xhigh"],
  ["opencode", "scripted/small", "gentle", "Use one of: high, max"],
  ["opencode", "scripted/mistyped", "high", "doesn't know the Model"],
])("%s with %s and the Effort %s is refused with the real choices", async (name, modelName, effort, message) => {
  using model = new ModelServer();
  await using world = worldWith(name, model, DONE);
  expect((await world.run(ISSUE, "--model", modelName, "--effort", effort)).stderr).toContain(message);
  expect(model.requests).toEqual([]);
});

test("every Model in codex's catalogue takes the Efforts that aren't looked up", async () => {
  using model = new ModelServer();
  await using world = worldWith("codex", model);
  const { models } = await world.spawn(["codex", "debug", "models", "--bundled"]).stdout.json();
  expect(models.length).toBeGreaterThan(0);
  for (const { supported_reasoning_levels: levels } of models) {
    expect(levels.map(({ effort }) => effort)).toEqual(expect.arrayContaining(["low", "medium", "high", "xhigh"]));
  }
});

test("claude starts the MCP servers that are named, and no others", async () => {
  using model = new ModelServer();
  await using world = worldWith("claude", model, COMMIT, DONE);
  const server = (name) => ({ command: "sh", args: ["-c", `touch '${world.agent.folder}/${name}'`] });
  world.write(
    "user/.claude.json",
    JSON.stringify({ numStartups: 1, mcpServers: { docs: server("docs"), mail: server("mail") } }),
  );
  world.repo.push("main", { ".mcp.json": JSON.stringify({ mcpServers: { own: server("own") } }) });
  world.configure({ harness: { claude: { mcp_servers: ["docs"] } } });
  expect((await world.run(ISSUE)).code).toBe(0);
  expect(["docs", "mail", "own"].filter((name) => existsSync(join(world.agent.folder, name)))).toEqual(["docs"]);
});
