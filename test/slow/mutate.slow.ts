// Breaks one guard at a time, in a copy of the project, and expects its tests to go red.
import { expect, test } from "bun:test";
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT } from "../support/world.ts";
import { MUTATIONS } from "./mutations.ts";

test.each(MUTATIONS)("in %s, %j as %j", async (file, from, to, tests) => {
  const copy = mkdtempSync(join(tmpdir(), "thirdshift-mutant-"));
  using _copy = { [Symbol.dispose]: () => rmSync(copy, { recursive: true }) };
  for (const part of ["src", "test", "scripts", "package.json", "bunfig.toml", "tsconfig.json"]) {
    cpSync(join(ROOT, part), join(copy, part), { recursive: true });
  }
  symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
  const source = readFileSync(join(copy, "src", file), "utf8");
  expect(source).toContain(from);
  writeFileSync(
    join(copy, "src", file),
    source.replace(from, () => to),
  );

  const bun = (...args) => Bun.spawn([process.execPath, ...args], { cwd: copy, stdout: "ignore", stderr: "pipe" });
  // Not the release's build, which also checks types and would refuse most of these.
  const build = ["build", "--compile", "--no-compile-autoload-bunfig", "src/main.ts", "--outfile", "dist/thirdshift"];
  // Such a build has no page for the Console, whose guards are tested without one.
  writeFileSync(join(copy, "src/console/assets.ts"), 'export const pageAssets = async () => ({ "/": { text: "" } });');
  if (tests !== "decide") expect(await bun(...build).exited).toBe(0);
  // Not with --bail, which would leave the other tests' drivers running.
  const report = await bun(
    "test",
    `${tests === "decide" ? "pull" : "e2e"}/${tests}.test.ts`,
    "--max-concurrency=6",
    "--timeout=90000",
    "--test-name-pattern=^(?!in a browser)",
  ).stderr.text();
  expect(report).toContain("(fail)");
});
