import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { dirname, join, normalize } from "node:path";
import { ROOT } from "./support/world.ts";

/** A folder may import only from those after it. Biome's noImportCycles covers the files within one. */
const LAYERS = [
  "main.ts",
  "cli",
  "console",
  "host",
  "inbox",
  "command",
  "run",
  "pull",
  "session",
  "claim",
  "driver",
  "ledger",
  "status",
  "harness",
  "github",
  "git",
  "markdown",
  "record",
  "sandbox",
  "proc",
  "config",
  "base",
];
const READERS_SIDE = ["status", "record", "proc"];
const DRIVERS_SIDE = [
  "command",
  "run",
  "pull",
  "session",
  "claim",
  "driver",
  "ledger",
  "harness",
  "github",
  "git",
  "markdown",
  "sandbox",
];

const textOf = (pattern) =>
  [...new Bun.Glob(pattern).scanSync(ROOT)].map((file) => ({ file, text: readFileSync(join(ROOT, file), "utf8") }));
const sources = textOf("src/**/*.{ts,tsx}");

test("imports point down the layout, and the reader's side never imports the driver's", () => {
  const imports = sources.flatMap(({ file, text }) =>
    [...text.matchAll(/(?:from |import\()"(\.[^"]+\.tsx?)"/g)].map(([, path]) => [
      file,
      normalize(join(dirname(file), path)),
    ]),
  );
  expect(imports.length).toBeGreaterThan(100);
  const wrong = imports.filter((pair) => {
    const [from, to] = pair.map((path) => path.split("/")[1]);
    return (
      !LAYERS.includes(from) ||
      LAYERS.indexOf(from) > LAYERS.indexOf(to) ||
      (READERS_SIDE.includes(from) && DRIVERS_SIDE.includes(to))
    );
  });
  expect(wrong).toEqual([]);
});
