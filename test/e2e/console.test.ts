import { afterAll, describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { source as AXE } from "axe-core";
import { COMMIT } from "../fakes/harness/agent.ts";
import { CHROMIUM, launchBrowser, startConsole } from "../support/browser.ts";
import { long } from "../support/each.ts";
import { joinFleet } from "../support/fleet.ts";
import { ENDED, plant } from "../support/records.ts";
import { asks, commits } from "../support/scenes.ts";
import { until } from "../support/until.ts";
import { ISSUE, World } from "../support/world.ts";

const HOSTILE = '<img src=x onerror="document.title=1"><script>alert(1)</script>';

test("data and actions need the token, a loopback name and the page's own origin", async () => {
  await using world = new World();
  world.agent.script([{ gate: "working" }]);
  const id = (await world.run(ISSUE, "--detach")).stdout.trim();
  await world.agent.reaches("working");
  const { address, origin, token } = await startConsole(world);
  expect(address).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/#[\da-f]{48}$/);
  if (process.platform === "linux") {
    const port = Number(new URL(origin).port).toString(16).toUpperCase().padStart(4, "0");
    expect(readFileSync("/proc/net/tcp", "utf8")).toContain(` 0100007F:${port} 00000000:0000 0A `);
  }
  const authorization = `Bearer ${token}`;
  const ask = (path, headers, method = "GET") => fetch(origin + path, { headers, method });

  const report = await (await ask("/api/status", { authorization })).json();
  expect([Object.keys(report), report.commands[0].id]).toEqual([Object.keys(await world.status()), id]);
  for (const [headers, status] of [
    [{}, 401],
    [{ authorization: `${authorization}0` }, 401],
    [{ cookie: `token=${token}` }, 401],
    [{ authorization, host: "rebound.example" }, 403],
    [{ authorization, host: "127.0.0.1.example" }, 403],
    [{ authorization, origin: "http://127.0.0.1:1" }, 403],
    [{ authorization, origin: "null" }, 403],
  ]) {
    const responses = [
      await ask(`/api/status?token=${token}`, headers),
      await ask(`/api/runs/${id}/stop`, headers, "POST"),
    ];
    expect(responses.map((one) => one.status)).toEqual([status, status]);
  }
  for (const path of [`/api/runs/${id}/stop`, `/api/runs/${id}?host=elsewhere`, "/api/runs/--all"]) {
    expect((await ask(path, { authorization })).status).toBe(404);
  }
  expect(world.record().outcome).toBe(null);

  const tunnelled = { authorization, host: "localhost:9", origin: "http://localhost:9" };
  expect([(await ask(`/api/runs/${id}/stop`, tunnelled, "POST")).status, world.record().outcome]).toEqual([
    200,
    "interrupted",
  ]);
  const page = await ask("/", {});
  expect([page.headers.get("content-security-policy"), page.headers.get("set-cookie")]).toEqual([
    expect.stringMatching(/^default-src 'none'(?!.*unsafe)/),
    null,
  ]);
  expect(await page.text()).not.toContain(token);
  expect((await world.run("console", "--port", new URL(origin).port)).stderr).toContain("--port 0");
});

describe.skipIf(!CHROMIUM)("in a browser", () => {
  let browser = null;
  afterAll(async () => (await browser)?.close());

  /** A page that fails the test for any error, and for any request to another site. */
  async function open(address, options = {}) {
    browser ??= launchBrowser();
    const context = await (await browser).newContext(options);
    const [page, faults] = [await context.newPage(), []];
    page.setDefaultTimeout(60_000);
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()));
    page.on("request", (request) => request.url().startsWith(new URL(address).origin) || faults.push(request.url()));
    await page.goto(address);
    const close = async () => {
      await context.close();
      expect(faults).toEqual([]);
    };
    return Object.assign(page, { [Symbol.asyncDispose]: close });
  }

  async function expectUsableByAll(page) {
    await page.evaluate(AXE);
    const backgrounds = new Set();
    for (const [colorScheme, width] of [
      ["light", 1200],
      ["dark", 360],
    ]) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 800 });
      const { violations } = await page.evaluate("axe.run()");
      expect(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)).toEqual([]);
      expect(await page.evaluate("document.documentElement.scrollWidth")).toBeLessThanOrEqual(width);
      backgrounds.add(await page.evaluate("getComputedStyle(document.body).backgroundColor"));
    }
    expect(backgrounds.size).toBe(2);
  }

  long("a question on another host is answered in place, by keyboard, and the page follows by itself", async () => {
    await using laptop = new World({ ci: { max_repairs: 0 } });
    await using host = laptop.anotherHost();
    joinFleet(laptop, { "build-3": host });
    laptop.repo.issues.get(7).title = HOSTILE;
    laptop.repo.addIssue(8);
    laptop.repo.ci = (commit) => {
      const test = laptop.repo.has(commit.sha, "broken") ? "failure" : "success";
      commit.workflow({ jobs: { test }, log: `${"ok\n".repeat(200)}${HOSTILE}\nremove the file named broken` });
    };
    host.agent.set({ 7: [asks(`KB? ${HOSTILE}`), [{ gate: "thinking" }, COMMIT]], 8: [commits("touch broken")] });
    await host.run("merge", ISSUE, "acme/widgets#8");
    const { address, token } = await startConsole(laptop, ["--fleet"]);
    await using page = await open(address);
    const [inbox, live, night] = ["Inbox", "Live", "The night"].map((name) => page.getByRole("region", { name }));

    await inbox.getByText(`KB? ${HOSTILE}`).waitFor();
    expect(await page.getByRole("heading", { level: 2 }).allInnerTexts()).toEqual(["Inbox", "Live", "The night"]);
    expect(await page.getByRole("definition").allInnerTexts()).toEqual(["0", "1", "0", "1", "$0.50"]);
    await night.getByRole("heading", { name: /build-3 2 Runs · \$0.50/ }).waitFor();
    expect(await night.getByRole("img", { name: /^implement, .*CI watch/ }).count()).toBe(1);
    await night.getByText(/Agent at work .*\$0.50/).waitFor();
    expect(await page.evaluate("[Object.values(sessionStorage), localStorage.length]")).toEqual([[token], 0]);
    expect([
      page.url().includes(token),
      await page.context().cookies(),
      await page.locator("main img").count(),
    ]).toEqual([false, [], 0]);
    await expectUsableByAll(page);

    await inbox.getByRole("link", { name: "#7" }).focus();
    await page.keyboard.press("Tab");
    await page.keyboard.type("KiB, it's $HOME.");
    await page.reload();
    await inbox.getByLabel("Your answer").focus();
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await live.getByText("implement").waitFor();
    await inbox.getByText("KB?").waitFor({ state: "detached" });
    await host.agent.reaches("thinking");
    expect(host.agent.launches()[1].prompt).toContain("KiB, it's $HOME.");
    host.agent.open("thinking");
    await night.getByText("merged").waitFor();

    await inbox.getByRole("link", { name: "#8" }).click();
    await page.reload();
    const output = page.getByRole("region", { name: "Failing output" });
    await output.getByText(`${HOSTILE} remove the file named broken`).waitFor();
    expect((await output.boundingBox()).height).toBeLessThan(800);
    await page.getByRole("region", { name: "Stages" }).getByText("CI watch").waitFor();
    await page.getByRole("log").getByText("touch broken").waitFor();
    await expectUsableByAll(page);

    host.program("thirdshift", `echo 'Now using node v22'; [ "$1" != inbox ] && exec '${host.binary}' "$@"`);
    await page.reload();
    await page.getByRole("region", { name: "Failing output" }).waitFor();
    await page.getByRole("link", { name: "Inbox" }).click();
    await page.getByRole("alert").getByText("The Inbox of build-3 is missing").waitFor();
    await inbox.getByText("on the hosts that answered").waitFor();

    host.program("thirdshift", null);
    await page.reload();
    await page.getByRole("alert").getByText("build-3 is unreachable").waitFor();
    for (const part of [live, night]) await part.getByText("on the hosts that answered").waitFor();
  });

  long("a Run's page shows the agent's work as it happens, and tells, restores and stops", async () => {
    await using world = new World();
    const waiting = [{ say: "Waiting." }, { gate: "never" }];
    world.agent.script([COMMIT, { gate: "first" }, { say: `Later: ${HOSTILE}` }, { gate: "never" }], waiting, waiting);
    await world.run(ISSUE, "--detach");
    await using page = await open((await startConsole(world)).address);
    await page.getByRole("region", { name: "Live" }).getByRole("link").click();
    await page.getByRole("log").getByText("git commit").waitFor();
    world.agent.open("first");
    await page.getByRole("log").getByText(`Later: ${HOSTILE}`).waitFor();

    await page.getByLabel("Tell the agent").fill("Use backoff.");
    await page.keyboard.press("Control+Enter");
    await until(() => world.agent.launches()[1]?.prompt.includes("Use backoff."));
    await world.crash();
    await page.getByRole("button", { name: "Restore" }).click();
    await until(() => world.agent.launches().length === 3);
    await page.getByRole("button", { name: "Stop" }).dblclick();
    await page.getByRole("button", { name: "Stop for good?" }).waitFor();
    expect(world.record().outcome).toBe(null);
    await page.getByRole("button", { name: "Stop for good?" }).click();
    await page.getByText("stopped by a person").waitFor();
  });

  test("it says what to do when it is empty, has no token, finds no such Run, or has lost touch", async () => {
    await using world = new World();
    const { address, origin, child } = await startConsole(world);
    await using page = await open(origin);
    await page.getByText("This tab has no token").waitFor();
    await page.goto(address);
    await page.getByText("Nothing needs you").waitFor();
    await page.getByText("Nothing is live. Label an issue").waitFor();
    await page.getByText("No Run worked in this time").waitFor();
    const holds = [{ kind: "protected path", reason: "it changes ci.yml" }];
    await page.goto(`${origin}/#/runs/${plant(world.home, 3, { ...ENDED, outcome: "review required", holds }).id}`);
    await page.getByRole("region", { name: "Holds" }).getByText("it changes ci.yml").waitFor();
    await page.goto(`${origin}/#/runs/1-20270102T031500Z-000000`);
    await page.getByRole("alert").getByText("There is no Command").waitFor();
    await page.goto(`${origin}/#/runs/2-20270102T031500Z-000000?host=build-3`);
    await page.getByRole("alert").getByText("doesn't watch build-3").waitFor();
    child.kill();
    await page.getByRole("alert").getByText("has lost touch").waitFor();
    expect(await child.exited).toBe(0);
  });
});
