import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { closesIssue, sectionFor, withDescription } from "../../src/pull/body.ts";
import { defuse, defuseTitle } from "../../src/pull/defuse.ts";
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
  "-->",
  "`",
  "\n```\n",
  "\u202e",
  "<!-- thirdshift: end -->",
];
const summary = fc.array(fc.constantFrom(...WORDS)).map((words) => words.join(""));
const described = (passages, isWhole = true) => ({ issue: 7, isWhole, agent: "claude", passages });
const bodyWith = (description, body, posted) => withDescription(description, { body, posted }).body;
const old = (text) => ({ text, posted: true });
const fresh = (text) => ({ text, posted: false });

/** By another parser than the one under test. */
const proseOf = (markdown) => Bun.markdown.html(markdown).replace(/<code[^>]*>.*?<\/code>/gs, "(code)");

test("no summary closes an issue, pings anyone or swallows what follows it", async () => {
  await forAll(summary, summary, (first, second) => {
    const section = sectionFor(described([fresh(first), fresh(second)], false));
    const page = proseOf(section);
    expect(page).not.toMatch(/\b(close[sd]?|fix(e[sd])?|resolve[sd]?)([\s:*]*#\d|[\s:*]+(GH-\d|a\/b#|https:))/i);
    // GitHub makes a link of an address, and pings nobody in that.
    expect(page.replace(/(?<=[\s>])https:\/\/github\.com\/[^\s<]*/g, "")).not.toMatch(/(?<![a-z\d])@\w/i);
    expect(page.replace(/<!--.*?-->/gs, "")).toContain("<sub>Made with thirdshift");
  });
});

test.each(["<!----><!--\n-->", "<!-- a --> <!-- b\n\nc -->", "> <!-- a\n\n-->", "- <!--\n-->"])(
  "%j hides nothing that follows it",
  (text) => {
    const page = proseOf(sectionFor(described([fresh(text)], false)));
    expect(page.replace(/<!--.*?(-->|$)/gs, "")).toContain("<sub>Made with thirdshift");
  },
);

test("ordinary prose is left as it is", () => {
  const prose = "Fixes the retry loop, as in #12. Mail me@example.com. See src/fix/a.ts.";
  const links = "See https://www.npmjs.com/package/@types/node and [it](https://example.com/a/b/resolve/main/x/y).";
  const template = "<!-- Say why.\n\nBe brief. -->\n\n- [ ] Tests <!-- if\n  any -->\n\n  <!-- or\n\n  why not -->";
  for (const text of [prose, links, template]) expect(defuse(text)).toBe(text);
});

test("a title keeps its form", () => {
  const titles = ["fix: src/config/paths.ts ignores ~", "fix(apps/web/api): x", "fix(#7): retry", "fix: #7 hangs"];
  expect(titles.map(defuseTitle)).toEqual([...titles.slice(0, 3), "fix: issue #7 hangs"]);
});

test("writing the body again replaces only thirdshift's own part, even after a browser has saved it", async () => {
  await forAll(summary, summary, fc.constantFrom("\n", "\r\n"), (first, second, lineEnd) => {
    const [posted, next] = [sectionFor(described([old(first)])), described([fresh(second)])];
    const body = `Before. ${posted.replaceAll("\n", lineEnd)} After.`;
    expect(bodyWith(next, body, posted)).toBe(`Before. ${sectionFor(next)} After.`);
  });
});

test("whatever a person makes of the body stays, is only added to, and closes the issue only if it did", async () => {
  const posted = sectionFor(described([old("First words.")]));
  const place = fc.nat(posted.length);
  await forAll(place, place, fc.constantFrom("", "Mine."), (from, to, theirs) => {
    const edited = posted.slice(0, from) + theirs + posted.slice(Math.max(from, to));
    const next = described([old("First words."), fresh("A Repair.")]);
    const body = bodyWith(next, edited, posted);
    const squeezed = (text) => text.replace(/\s/g, "");
    expect(squeezed(body.replace("A Repair.", ""))).toBe(squeezed(edited));
    expect([body.includes("A Repair."), closesIssue(body, "a/b", 7)]).toEqual([true, closesIssue(edited, "a/b", 7)]);
    if (edited !== posted) expect(bodyWith(next, body, posted)).toBe(body);
  });
});

test("in an edited body, thirdshift's own reference follows the work, and a person's doesn't", () => {
  const [partial, whole] = [described([old("Words.")], false), described([old("Words.")])];
  const edited = (description) => sectionFor(description).replace("Words.", "Mine.");
  expect(bodyWith(whole, edited(partial), sectionFor(partial))).toBe(edited(whole));
  expect(bodyWith(partial, edited(whole), sectionFor(whole))).toBe(edited(partial));
  expect(bodyWith(whole, edited(partial), sectionFor(whole))).toBe(edited(partial));
});

test("what closes the issue", () => {
  const closing = ["Closes #7", "fixed: #7.", "Resolves A/b#7", "fixes https://github.com/a/b/issues/7"];
  const others = ["Part of #7", "Closes #70", "Closes c/d#7", "Encloses #7"];
  expect([...closing, ...others].filter((body) => closesIssue(body, "a/b", 7))).toEqual(closing);
});
