import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { asSeen } from "../../src/markdown/as-seen.ts";
import { forAll } from "../support/property.ts";

const HIDING = [
  "<!-- SECRET -->",
  "<!--\n\nSECRET\n\n-->",
  "> <!-- one\n> SECRET -->",
  "a <?SECRET?> <!SECRET> <![CDATA[SECRET]]>",
  "[//]: # (SECRET)",
  "Text\n[^unused]: SECRET words\n\n    SECRET",
  "<!-- [^c] -->\n\n[^c]: SECRET",
  '[link](https://example.com "SECRET")',
  "[link][SECRET]\n\n[SECRET]: https://example.com",
  "[](https://example.com/SECRET)",
  "![SECRET](https://example.com/a.png)",
  '<img alt="SECRET > x" src="https://example.com/a.png">',
  "a <SECRET> b </SECRET>",
  "<div data-x='SECRET'>\n`<!-- SECRET -->`\n</div>",
  "a <svg>SECRET</svg> b",
  "```js SECRET\ncode\n```",
  "a | b\n-|-\n1 | 2 | SECRET",
];
const SHOWN = [
  "Plain **words**, a\\_b, __init__ and 1 < 2 > 0.",
  "- [x] done\n- arr[0][1] and [link](https://example.com)",
  "`<!-- code -->` and ``a ` <b c>``",
  "```html\n<!-- code -->\n[a]: b\n```",
  "Indented:\n\n    <!-- code -->",
  "<details><summary>Log</summary>\n\nText\n\n</details>",
  "Note[^One]\n\n[^one]: shown",
  "| a | b |\n|---|---|\n| 1 | 2 |",
  "👩‍💻 ❤️ می‌خواهم `a\u200bb`",
];

test("in any order, what the page hides is left out and what it shows stays as it was typed", async () => {
  await forAll(fc.shuffledSubarray([...HIDING, ...SHOWN]), (parts) => {
    const seen = asSeen(parts.join("\n\n.\n\n"));
    expect(seen).not.toContain("SECRET");
    for (const part of parts.filter((one) => SHOWN.includes(one))) expect(seen).toContain(part);
  });
});

test("a comment or a tag that is never closed hides all that follows", () => {
  for (const start of ["<!--", "<div><!--", '<div title="'])
    expect(asSeen(`Shown\n\n${start}\n\nSECRET`)).toMatch(/^Shown\s*(<div>)?$/);
});

test("a tag's name in a sentence, or a comparison in a pasted log, hides no later paragraph", () => {
  for (const start of ["The <svg> element", "<details>\nassert i<n failed"])
    expect(asSeen(`${start}\n\n## Expected`)).toEndWith("\n\n## Expected");
});

test("invisible characters are left out, as entities and in code too", () => {
  const smuggled = String.fromCodePoint(..."hi".split("").map((letter) => 0xe0000 + letter.charCodeAt(0)));
  expect(asSeen(`a\u202eb\u200bc&#x202E;&#8203;${smuggled}&#65; \`d\u202e${smuggled}\``)).toBe("abc&#65; `d`");
});

test("it never throws, and never makes a text without links longer", async () => {
  const pieces = fc.constantFrom(
    "<",
    ">",
    "<!--",
    "-->",
    "[",
    "]",
    "(",
    ")",
    "`",
    "```",
    "\n",
    "|",
    "-",
    "a",
    " ",
    '"',
    "!",
    "<svg>",
  );
  await forAll(fc.array(pieces, { maxLength: 40 }), (parts) => {
    expect(asSeen(parts.join("")).length).toBeLessThanOrEqual(parts.join("").length);
  });
});
