import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as v from "valibot";
import { SCHEMAS } from "../../scripts/lib/schemas.ts";
import { Report } from "../../src/status/schema.ts";
import { ISSUE, ROOT, World } from "../support/world.ts";

const read = (path) => readFileSync(join(ROOT, path), "utf8");
const blocks = (path, language) =>
  [...read(path).matchAll(new RegExp(`\`\`\`${language}\\n([^]*?)\`\`\``, "g"))].map(([, code]) => code);
const PAGES = ["README.md", ...new Bun.Glob("docs/*.md").scanSync(ROOT)];

test("the README, the JSON Schemas and what the binary prints are in step with the valibot schema", async () => {
  for (const [path, schema] of Object.entries(SCHEMAS)) {
    expect(JSON.parse(read(path)), "run scripts/schemas").toEqual(schema);
  }
  await using world = new World();
  await world.run(ISSUE);
  const [printed, documented] = [await world.status("--all"), JSON.parse(blocks("README.md", "json")[0])];
  const fields = Object.keys(Report.entries.commands.item.entries).filter((name) => name !== "host");
  for (const report of [printed, documented]) {
    expect(v.parse(Report, report)).toEqual(report);
    expect(Object.keys(report.commands[0]).sort()).toEqual(fields.sort());
  }
  const names = [...read("docs/status.schema.json").matchAll(/"(\w+)": \{/g)].map(([, name]) => name);
  expect(
    names.filter((name) => !["properties", "items"].includes(name) && !read("docs/record.md").includes(`\`${name}\``)),
  ).toEqual([]);
});

test("every command in the manual's reference works as written", async () => {
  await using world = new World();
  const lines = blocks("docs/commands.md", "sh").flatMap((code) => code.trim().split("\n"));
  expect(lines.length).toBeGreaterThan(10);
  for (const line of lines) {
    const shell = world.spawn(["sh", "-c", line.replace("thirdshift", '"$0"'), world.binary]);
    expect(await shell.exited, `${line}: ${await shell.stderr.text()}`).toBe(0);
  }
});

test("every setting in the manual is known, commented out or not", async () => {
  await using world = new World();
  for (const toml of PAGES.flatMap((page) => blocks(page, "toml"))) {
    world.write(join(world.home, "config.toml"), toml.replace(/^# (\w+ = )/gm, "$1"));
    const { checks } = JSON.parse(
      (await world.start(["doctor", "--json"], { env: { GH_TOKEN: undefined } }).done).stdout,
    );
    expect(checks[0]).toMatchObject({ name: "settings", status: "ok" });
  }
});

test.skipIf(!Bun.which("jq"))("the notification examples deliver", async () => {
  await using world = new World();
  world.program("jq", `exec '${Bun.which("jq")}' "$@"`);
  for (const sender of ["curl", "mail"]) world.program(sender, "cat > sent");
  for (const toml of blocks("docs/hosts.md", "toml")) {
    world.configure(Bun.TOML.parse(toml));
    expect((await world.run(ISSUE)).warnings).toEqual([]);
    expect(readFileSync(join(world.home, "sent"), "utf8")).toMatch(/acme\/widgets#7.*ready for review/s);
  }
});

test("every link and every source file that the docs name exists", () => {
  const named = PAGES.flatMap((page) => [
    ...[...read(page).matchAll(/\]\((?!https:)([\w./-]+)/g)].map(([, path]) => join(dirname(page), path)),
    ...[...read(page).matchAll(/`([\w/.-]+\.ts)`/g)].map(([, path]) =>
      /^(src|test)\//.test(path) ? path : `src/${path}`,
    ),
  ]);
  expect(named.filter((path) => !existsSync(join(ROOT, path)))).toEqual([]);
});
