// `tell` with each real CLI, and `attach` with the real interfaces in tmux.
import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { until } from "../support/until.ts";
import { ISSUE } from "../support/world.ts";
import { HARNESSES, handsOver, worldWith } from "./harnesses.ts";
import { ModelServer } from "./model-server.ts";

const STUCK = { run: "touch begun; echo narwhal; node -e 'setTimeout(() => {}, 600000)'" };
const COMMIT = { run: "echo fixed > fix.txt && git add -A && git commit -qm Fix" };
const COST_OF_A_REQUEST = 0.0004;
const DONE = handsOver("Uploads are retried.");

async function stuck(world, name) {
  const run = world.start([ISSUE, ...HARNESSES[name].flags]);
  await until(() => existsSync(join(world.workspace(), "begun")));
  return run;
}

test.each(Object.keys(HARNESSES))("tell reaches %s in the middle of a tool call", async (name) => {
  using model = new ModelServer();
  await using world = worldWith(name, model, { run: "echo walrus" }, STUCK, COMMIT, DONE);
  const run = await stuck(world, name);
  const began = performance.now();
  await world.run("tell", "7", "Think of the penguin.");
  await until(() => model.requests.length > 2);
  console.log(`${name}: its model had the message after ${Math.round(performance.now() - began)} ms`);
  expect(await run.done).toMatchObject({ code: 0, warnings: [] });
  expect(model.requests[2]).toMatch(/walrus.*Think of the penguin/s);
});

test.each(["a message", "SIGTERM", "SIGKILL"])(
  "claude's cost is whole after %s, or says that it isn't",
  async (how) => {
    using model = new ModelServer();
    await using world = worldWith("claude", model, { run: "echo walrus" }, STUCK, COMMIT, DONE);
    const run = await stuck(world, "claude");
    await until(() => world.record().sessions[0].unreported_cost);
    if (how === "a message") await world.run("tell", "7", "Think of the penguin.");
    else await run.kill(how).then(() => world.run("restore"));
    const [{ usage, unreported_cost }] = (await world.ended()).sessions;
    const isWhole = usage.cost_usd > (model.requests.length - 0.5) * COST_OF_A_REQUEST;
    expect([isWhole, unreported_cost]).toEqual(how === "SIGKILL" ? [false, "for good"] : [true, undefined]);
  },
);

/** By what it is sent, since an interface makes requests of its own. */
function afterwards(request) {
  if (!request.includes("handed it back")) return { say: "Penguins noted." };
  return request.includes("-qm Fix") ? DONE : COMMIT;
}

test.skipIf(!Bun.which("tmux")).each(["claude", "codex"])("attach opens the interface of %s", async (name) => {
  using model = new ModelServer();
  await using world = worldWith(name, model, { run: "echo walrus" }, STUCK, afterwards);
  // As for someone who has used it before.
  const used = { hasCompletedOnboarding: true, customApiKeyResponses: { approved: ["made-up"] } };
  world.write("user/.claude.json", JSON.stringify(used));
  const run = await stuck(world, name);
  const env = { ...world.env, TERM: "xterm-256color", LANG: "C.UTF-8" };
  const tmux = (...args) => Bun.spawnSync(["tmux", "-S", join(world.dir, "tmux"), ...args], { env }).stdout.toString();
  const shows = (words) =>
    until(() => words.test(tmux("capture-pane", "-p")), 30_000).catch(() =>
      expect(tmux("capture-pane", "-p")).toMatch(words),
    );
  const types = async (line) => {
    tmux("send-keys", "-l", line);
    await shows(new RegExp(line));
    // Both take a line end that comes with the text for part of a paste.
    await Bun.sleep(500);
    tmux("send-keys", "Enter");
  };
  using _server = { [Symbol.dispose]: () => tmux("kill-server") };
  tmux("new-session", "-d", "-x", "120", "-y", "40", `${world.binary} attach 7; sleep 60`);

  await shows(/Trust this folder/);
  await Bun.sleep(1000);
  tmux("send-keys", ...(name === "claude" ? ["Down"] : []), "Enter");
  await shows(/Ran \d shell|Ran touch|walrus/);
  await types("Think of the penguin");
  await shows(/Penguins noted/);
  await types("/exit");
  await shows(/H\/s/);
  tmux("send-keys", "Enter");
  expect(await run.done).toMatchObject({ code: 0, warnings: [] });
  expect(model.requests.at(-1)).toMatch(/walrus.*Think of the penguin.*Penguins noted.*handed it back/s);
});
