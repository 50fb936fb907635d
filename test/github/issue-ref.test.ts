import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { parseIssueRef, parseRepository } from "../../src/github/issue-ref.ts";
import { forAll } from "../support/property.ts";

const repository = fc.stringMatching(/^[A-Za-z0-9][A-Za-z0-9-]{0,8}\/\.?[A-Za-z0-9_-][\w-]{0,8}(\.js)?$/);
const issue = fc.integer({ min: 1 });

test("an issue reads the same however it is pasted", async () => {
  const start = fc.constantFrom("", "https://", "HTTP://", " https://WWW.", "www.");
  const end = fc.constantFrom("", "/", "?q=is%3Aopen", "#issuecomment-12", "/?a=b#c", "\r\n");
  await forAll(start, repository, issue, end, (before, name, number, after) => {
    expect(parseIssueRef(`${before}GitHub.com/${name}/Issues/${number}${after}`)).toEqual({
      host: "github.com",
      repository: name,
      issue: number,
    });
    expect(parseIssueRef(`${name}#${number}`)).toEqual({ repository: name, issue: number });
    expect(parseIssueRef(`#${number}`)).toEqual({ issue: number });
  });
});

test("whatever is typed, what comes out is safe in a path and an address", async () => {
  const pieces = fc.array(
    fc.constantFrom("github.com", "/", "/", "..", ".", "a", "#", "7", "0", "issues", "?", "%2e", "@", " ", "\n", "\\"),
    { maxLength: 6 },
  );
  await forAll(
    fc.constantFrom("", "a/", "github.com/a/"),
    pieces,
    fc.constantFrom("", "#7", "/issues/7"),
    (before, middle, after) => {
      const ref = parseIssueRef(before + middle.join("") + after) ?? { issue: 1 };
      expect(ref.issue).toBeGreaterThan(0);
      expect(ref.repository ?? "a/b").toMatch(/^\w[\w-]*\/(?!\.\.?$)[\w.-]+$/);
    },
  );
});

test.each(["0", "a/..#7", "github.com@evil.example/a/b/issues/7", "https://github.com/a/b/issues/7x", "a/b"])(
  "%s is no issue",
  (typed) => {
    expect(parseIssueRef(typed)).toBeUndefined();
  },
);

test("a repository reads the same as git and browsers spell it", async () => {
  const start = fc.constantFrom(
    "https://github.com/",
    "git@github.com:",
    "ssh://git@github.com:22/",
    "https://me:pw@www.github.com/",
    "github.com/",
  );
  await forAll(start, repository, fc.constantFrom("", ".git", "/"), (before, name, after) => {
    expect(parseRepository(before + name + after)).toEqual({ host: "github.com", repository: name });
    expect(parseRepository(name)).toEqual({ repository: name });
  });
});
