import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { readIfUntouched, textOfRecord } from "../../src/record/checksum.ts";
import minimal from "../fixtures/record-minimal.json";
import { anyText, forAll } from "../support/property.ts";

const lookalike = fc.constantFrom(',\n  "driver": {', ',\n  "checksum": 1\n}\n', "\ud800");
const driver = fc.option(
  fc.dictionary(fc.constantFrom("driver", "checksum", "step"), fc.oneof(fc.jsonValue(), lookalike), { minKeys: 1 }),
  { nil: undefined },
);
const titled = (title) => ({ ...minimal, issue: { ...minimal.issue, title } });

test("an untouched record gives its public fields and no others, whatever it holds and wherever they stood", async () => {
  await forAll(fc.oneof(anyText, lookalike), driver, (title, state) => {
    const text = textOfRecord({ driver: state, checksum: 1, ...titled(title) });
    expect(readIfUntouched(text)).toStrictEqual(titled(title));
    expect(JSON.parse(text)).toEqual(
      JSON.parse(JSON.stringify({ ...titled(title), driver: state, checksum: JSON.parse(text).checksum })),
    );
  });
});

test("no record passes for untouched once a character is changed, or its end is cut off", () => {
  const text = textOfRecord({ ...minimal, driver: { step: "implement" } });
  for (let at = 0; at < text.length; at++) {
    const changed = `${text.slice(0, at)}${text[at] === "1" ? "2" : "1"}${text.slice(at + 1)}`;
    expect([readIfUntouched(changed), readIfUntouched(text.slice(0, at))]).toEqual([undefined, undefined]);
  }
});

test.each([
  { process_id: Number.NaN },
  { version: 2 },
  { of_a_later_release: true },
  { driver: {} },
  { issue: { ...minimal.issue, more: 1 } },
])("a record with %j is written whole, and is not vouched for", (fields) => {
  const text = textOfRecord({ ...minimal, ...fields });
  expect([readIfUntouched(text), JSON.parse(text)]).toEqual([
    undefined,
    JSON.parse(JSON.stringify({ ...minimal, ...fields })),
  ]);
});
