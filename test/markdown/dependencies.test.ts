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
  ["### Blocked by\n\n#2, #3\n\n### Notes\n\n#9", ["#2", "#3"]],
  ["**Depends on:**\n#2 the parser\n#3 the lexer\nAs in #9", ["#2", "#3"]],
  ["Depends on the following:\n1. #2, which is\n   long\n2. #3", ["#2", "#3"]],
  ["Depends on #2,\n#3", ["#2", "#3"]],
  ["Depends on #2; #3 (e.g. its parser) and #4/#5; see #9", ["#2", "#3", "#4", "#5"]],
  ["1. [x] _Depends upon_ GH-2", ["#2"]],
  ["⛔ Blocked by #2", ["#2"]],
  ["Part of #9. Depends on #2. This issue is blocked by acme/gears#3.", ["#2", "acme/gears#3"]],
  ["Depends on [The parser. Part #9](https://github.com/acme/gears/issues/2#issue-1)", ["acme/gears#2"]],
  ["Blocked by ~~#9~~ #2, blocks #9", ["#2"]],
  ["Blocked by: none (unblocks #9)", []],
  ["Blocked by the code blocks of #2", ["#2"]],
  ["- Blocked by:\n- #2\n- Parent: #9", ["#2"]],
  ["- Blocked by:\n  - #2\n- Parent: #9", ["#2"]],
  ["### Blocked by\n\n_No response_\n\n#9 is like it", []],
  ["It varies. Depends on the network, as #9 showed.", []],
  ["#9 depends on #2", []],
  ["Not blocked by #2", []],
  ["This no longer depends on #2", []],
  ["> Depends on #2", []],
  ["```\nDepends on #2\n```", []],
  ["<!--\nDepends on #2\n-->", []],
])("%j", (text, issues) => expect(named(text)).toEqual(issues));

test("a first line of its own counts, whatever follows", () =>
  forAll(fc.integer({ min: 1, max: 1e9 }), anyText, (issue, rest) => {
    expect(named(`Depends on #${issue}\n\n${rest}`)[0]).toBe(`#${issue}`);
  }));
