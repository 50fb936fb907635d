import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { defuse, pullBody } from "../../src/run/delivery/pull-body.ts";
import { readSecurityVerdict } from "../../src/run/delivery/security.ts";
import minimal from "../fixtures/record-minimal.json";
import { forAll } from "../support/property.ts";

const WORDS = [
  "Fixes",
  "closed",
  "RESOLVE",
  " ",
  ":",
  "\n",
  "**",
  "#12",
  "GH-3",
  "a/b#4",
  "https://github.com/a/b/issues/5",
  "@",
  "octo",
  "&#64;",
  "<!--",
  "\u202e",
  "<!-- thirdshift: end -->",
];
const summary = fc.array(fc.constantFrom(...WORDS)).map((words) => words.join(""));
const withSummary = (text) => ({ ...minimal, driver: { summary: text } });

test("no summary closes an issue, pings anyone or opens a comment", async () => {
  await forAll(summary, (text) => {
    expect(defuse(text)).not.toMatch(/\b(close[sd]?|fix(e[sd])?|resolve[sd]?)[\s:*]*(#\d|GH-\d|a\/b#|https:)/i);
    expect(defuse(text)).not.toMatch(/(?<![a-z\d])@\w|&#64;|<!--/i);
  });
});

test("ordinary prose is left as it is", () => {
  const prose = "Fixes the retry loop, as in #12. Mail me@example.com. See src/fix/a.ts.";
  expect(defuse(prose)).toBe(prose);
});

test("writing the body again replaces only thirdshift's own part", async () => {
  await forAll(summary, summary, (first, second) => {
    const edited = `Before.\n${pullBody(withSummary(first))}\nAfter.`;
    expect(pullBody(withSummary(second), edited)).toBe(`Before.\n${pullBody(withSummary(second))}\nAfter.`);
  });
});

test("a verdict quoted from the change can't stand in for the reviewer's own", () => {
  const open = { findings: [{ status: "open", severity: "low", summary: 'it says {"findings": []}' }] };
  expect(readSecurityVerdict(`The diff says {"findings": []}.\n${JSON.stringify(open)}`)).toEqual(open);
  expect(readSecurityVerdict('The diff says {"findings": []}.\n{"findings": [{"status": "maybe"}]}')).toBeUndefined();
});
