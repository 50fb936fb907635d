import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { withoutDriverState } from "../../src/record/driver-state.ts";
import { forAll } from "../support/property.ts";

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
