import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { dependenciesIn } from "../../src/markdown/dependencies.ts";
import { anyText, forAll } from "../support/property.ts";

const named = (text) => dependenciesIn(text).map(({ repository = "", issue }) => `${repository}#${issue}`);

test.each([
  ["Depends on #2", ["#2"]],
  ["Intro.\r\n\r\nBLOCKED BY: #2, #3 and acme/gears#4\r\n", ["#2", "#3", "acme/gears#4"]],
  ["- [ ] **Depends on** https://github.com/acme/gears/issues/5", ["acme/gears#5"]],
  ["## Blocked by\n\n- #2\n- #3 (the parser)\n\nSee #9.", ["#2", "#3"]],
  ["Depends on #2. See also #9.", ["#2"]],
  ["This no longer depends on #2", []],
  ["> Depends on #2", []],
  ["```\nDepends on #2\n```", []],
  ["<!--\nDepends on #2\n-->", []],
])("%j", (text, issues) => expect(named(text)).toEqual(issues));

test("a first line of its own counts, whatever follows", () =>
  forAll(fc.integer({ min: 1, max: 1e9 }), anyText, (issue, rest) => {
    expect(named(`Depends on #${issue}\n\n${rest}`)[0]).toBe(`#${issue}`);
  }));
