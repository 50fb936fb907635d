import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { skipsCi, starts } from "../../src/github/triggers.ts";
import { anyText, forAll } from "../support/property.ts";

const head = (...paths) => ({ branch: "issue-7", base: "main", paths });
const on = (triggers) => Bun.YAML.stringify({ on: triggers }, null, 2);

// The cases of the filter cheat sheet in GitHub's documentation.
test.each([
  ["*", ["README.md"], ["docs/README.md"]],
  ["*.jsx?", ["page.js", "page.jsx"], ["page.jsxx", "pageajs"]],
  ["**", ["all/the/files.md", ".env"], []],
  ["**.js", ["index.js", "src/js/app.js"], ["index.json"]],
  ["docs/*", ["docs/file.txt"], ["docs/a/file.txt"]],
  ["docs/**/*.md", ["docs/README.md", "docs/a/markdown/file.md"], ["docs/a.txt"]],
  ["**/README.md", ["README.md", "js/README.md"], ["NOT-README.md"]],
  ["**/*src/**", ["a/src/app.js", "my-src/code/js/app.js"], ["source/app.js"]],
  ["v[12].[0-9]+.[0-9]+", ["v1.10.1", "v2.0.0"], ["v3.0.0"]],
  ["a\\*(b)", ["a*(b)"], ["aa(b)"]],
])("the pattern %s", (pattern, matched, unmatched) => {
  const file = on({ pull_request: { paths: [pattern] } });
  expect([...matched, ...unmatched].filter((path) => starts(file, "pull_request", head(path)))).toEqual(matched);
});

test.each([
  ["on: pull_request", ["pull_request"]],
  ["\ufeffon: [push, pull_request]\r\njobs: {}\r\n", ["push", "pull_request"]],
  ['"on":\n  pull_request:\n  schedule: [{cron: "0 0 * * *"}]', ["pull_request"]],
  [on({ push: { branches: "main" }, pull_request: { branches: ["main"] } }), ["pull_request"]],
  [on({ push: { "branches-ignore": ["main"] }, pull_request: { "branches-ignore": ["ma*"] } }), ["push"]],
  [on({ push: { tags: ["v*"] }, pull_request: { types: ["closed", "labeled"] } }), []],
  [on({ push: { paths: ["**", "!src/**"] }, pull_request: { paths: ["!src/**", "**.ts"] } }), ["pull_request"]],
  [on({ push: { "paths-ignore": ["docs/**"] }, pull_request: { "paths-ignore": ["src/**"] } }), ["push"]],
  ["on: [unclosed", ["push", "pull_request"]],
])("%j is started by %j", (file, events) => {
  expect(["push", "pull_request"].filter((event) => starts(file, event, head("src/a.ts")))).toEqual(events);
});

test("no pattern throws, and one more changed file never stops a workflow from starting", async () => {
  const piece = fc.constantFrom("*", "**", "/", "?", "+", "[a-b]", "[", "!", "\\", "a", "b", ".", "(");
  const patterns = fc.array(fc.array(piece, { maxLength: 6 }).map((pieces) => pieces.join("")));
  const paths = fc.array(fc.stringMatching(/^[ab./]{1,6}$/));
  await forAll(patterns, fc.constantFrom("paths", "paths-ignore"), paths, anyText, (list, key, changed, more) => {
    const file = JSON.stringify({ on: { push: { [key]: list } } });
    expect(!starts(file, "push", head(...changed)) || starts(file, "push", head(...changed, more))).toBe(true);
  });
});

test("skip markers", () => {
  const marked = ["Fix it [skip ci]", "[CI SKIP]", "Fix it\n\n\nskip-checks: true\n"];
  expect([...marked, "Don't skip ci", "[skip]"].filter(skipsCi)).toEqual(marked);
});
