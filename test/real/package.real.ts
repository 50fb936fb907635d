// The real claude CLI takes an issue in a real package to a merge, with the package's own tests as CI.
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ISSUE } from "../support/world.ts";
import { handsOver, worldWith } from "./harnesses.ts";
import { ModelServer } from "./model-server.ts";
import { installTools } from "./tools.ts";

const modules = await installTools();
const TESTS = `NODE_PATH='${modules}' node '${modules}/tape/bin/tape' 'test/*.js'`;

const NEW_TEST = `var parse = require("../");
require("tape")("binary", function (t) { t.deepEqual(parse(["-x", "0b101"]), { _: [], x: 5 }); t.end(); });`;
const replacing = (from, to) =>
  `node -e 'const fs = require("fs"); fs.writeFileSync("index.js", fs.readFileSync("index.js", "utf8").replace(...process.argv.slice(1)))' '${from}' '${to}'`;
const [HEX, BINARY] = ["^0x[0-9a-f]+$", "^0b[01]+$"];

test("minimist learns binary numbers, by way of a Repair", async () => {
  using model = new ModelServer();
  await using world = worldWith(
    "claude",
    model,
    // The mistake: it replaces the rule for hexadecimal, and runs only its own test.
    { run: `${replacing(HEX, BINARY)} && echo '${NEW_TEST}' > test/binary.js` },
    { run: `NODE_PATH='${modules}' node test/binary.js && git add -A && git commit -qm 'Parse binary numbers'` },
    handsOver("Numbers such as 0b101 are now parsed."),
    { run: `${replacing(BINARY, `${BINARY}|${HEX}`)} && ${TESTS} | tail -4 && git commit -qam 'Keep hexadecimal'` },
    handsOver("The rule for hexadecimal had been replaced."),
  );
  const source = join(modules, "minimist");
  const files = [...new Bun.Glob("**").scanSync(source)];
  world.repo.push("main", Object.fromEntries(files.map((path) => [path, readFileSync(join(source, path), "utf8")])));
  world.repo.addWorkflow("test.yml", "pull_request", {
    tests: `${TESTS} > tap || { grep -A8 '^not ok' tap; exit 1; }`,
  });
  world.repo.addIssue(7, { title: "Parse binary numbers", body: "`-x 0b101` should give 5, as `-x 0xff` gives 255." });

  expect(await world.run("merge", ISSUE)).toMatchObject({ code: 0, warnings: [] });
  expect(world.stages().join(", ")).toBe("implement, pull request, CI watch, Repair, CI watch, Self-merge, cleanup");
  expect(model.requests[3]).toMatch(/not ok \d+.{0,400}0xdeadbeef/);
  expect(world.repo.read("main", "index.js")).toContain(`${BINARY}|${HEX}`);
  expect(world.repo.pulls[0].body).toMatch(/now parsed\.\n\n\*\*Repair of tests\.\*\* Changed index\.js\./);
  expect(world.repo.issues.get(7).state).toBe("closed");
});
