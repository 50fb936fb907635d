// Each way of installing, outside the checkout, through a whole Run with a crash in it, and the Console.
import { expect, test } from "bun:test";
import { cpSync, existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { $ } from "bun";
import { startConsole } from "../support/browser.ts";
import { git } from "../support/git.ts";
import { until } from "../support/until.ts";
import { BINARY, ConfinedWorld, ISSUE, ROOT } from "../support/world.ts";

/** The project as it stands, committed or not, with no packages installed. */
function repositoryIn(folder) {
  const copy = join(folder, "source");
  for (const file of git(ROOT, ["ls-files", "--cached", "--others", "--exclude-standard"]).split("\n")) {
    if (existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(copy, file));
  }
  for (const args of [["init"], ["add", "-A"], ["commit", "-m", "All"]]) git(copy, args);
  return copy;
}

async function packed(folder) {
  return join(
    folder,
    (await $`npm pack --silent --pack-destination ${folder}`.cwd(repositoryIn(folder)).text()).trim(),
  );
}

const npm = (folder, ...args) => $`npm install --global --prefix ${folder} --no-audit --no-fund ${args}`.quiet();

test.each([
  ["the bare binary", async (folder) => cpSync(BINARY, join(folder, "bin/thirdshift"))],
  ["the packed package, with npm", async (folder) => npm(folder, await packed(folder))],
  [
    "the packed package, with install scripts off",
    async (folder) => npm(folder, "--ignore-scripts", await packed(folder)),
  ],
  [
    "the packed package, with Bun",
    async (folder) =>
      $`${process.execPath} add --global ${await packed(folder)}`
        .env({ ...process.env, BUN_INSTALL: folder })
        .cwd(folder)
        .quiet(),
  ],
  ["a local git URL", async (folder) => npm(folder, `git+file://${repositoryIn(folder)}`)],
])("%s works with neither Bun nor Node on PATH", async (_name, install) => {
  await using world = new ConfinedWorld();
  const folder = join(world.dir, "installed");
  mkdirSync(folder);
  await install(folder);
  world.binary = join(folder, "bin/thirdshift");
  world.write(".env", "PLANTED=yes\n");
  world.write("bunfig.toml", 'preload = ["./missing.js"]\n');
  world.agent.script([{ sh: "sleep 600" }]);

  expect(await world.run("merge", ISSUE, "--detach")).toMatchObject({ code: 0 });
  await until(() => world.agent.runningTools().length > 0);
  await world.crash();
  await until(() => world.agent.processes().length === 0);
  expect((await world.run("restore")).code).toBe(0);
  expect((await world.run("wait", "7")).code).toBe(0);
  expect(world.agent.launches()[0].env.PLANTED).toBeUndefined();

  const { origin, token } = await startConsole(world);
  const script = /<script[^>]* src="([^"]+)"/.exec(await (await fetch(origin)).text())[1];
  expect(await (await fetch(new URL(script, origin))).text()).toContain("Nothing needs you");
  const inbox = await fetch(`${origin}/api/inbox`, { headers: { authorization: `Bearer ${token}` } });
  expect((await inbox.json()).totals.merged).toBe(1);
});
