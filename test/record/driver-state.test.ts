import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { withoutDriverState } from "../../src/record/driver-state.ts";
import { recordPath, repoLogsOf } from "../../src/record/layout.ts";
import { readEach } from "../../src/record/reader.ts";
import minimal from "../fixtures/record-minimal.json";
import { forAll } from "../support/property.ts";
import { World } from "../support/world.ts";

const lookalike = fc.constantFrom(',\n  "driver": {\n    "', "\n  }", { driver: { step: {} } });
const fields = fc.dictionary(fc.string(), fc.oneof(fc.jsonValue({ maxDepth: 3 }), lookalike));
const indentation = fc.constantFrom("", "  ", "    ", "\t");

test("leaving out the driver's state changes no other field, however the record is laid out", async () => {
  await forAll(fields, fields, fields, indentation, fc.constantFrom("\n", "\r\n"), (before, driver, after, by, end) => {
    const text = JSON.stringify({ version: 1, ...before, driver, ...after }, null, by).replaceAll("\n", end);
    const whole = JSON.parse(text);
    const isCut = by === "  " && end === "\n" && Object.keys(driver).length > 0;
    expect(JSON.parse(withoutDriverState(text))).toEqual(isCut ? { ...whole, driver: undefined } : whole);
  });
});

test("a record is listed even if a brace in the driver's state is out of line", async () => {
  await using world = new World();
  const address = { repoLogs: repoLogsOf(world.dir, "acme/widgets"), id: "7-edited" };
  const text = JSON.stringify({ ...minimal, driver: { step: { at: "watch" } } }, null, 2);
  world.write(recordPath(address), text.replace('"watch"\n    }', '"watch"\n  }'));
  expect(readEach(address.repoLogs, [address.id], [])).toEqual([{ ...address, record: minimal }]);
});
