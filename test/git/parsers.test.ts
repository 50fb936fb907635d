// Each against what real git prints.
import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { parseChanges } from "../../src/git/changes.ts";
import { lsRefs } from "../../src/git/ls-refs.ts";
import { git } from "../support/git.ts";
import { World } from "../support/world.ts";

test("a change keeps its paths, even those that look like git's own output", async () => {
  await using world = new World();
  const inRepo = (args, input?) => git(world.repo.gitDir, args, { input });
  const pieces = fc.constantFrom(":100644 100644 a b M", "R100", "\n", "\t", " ", '"', "\\", "ü", "-", "x");
  const name = fc.array(pieces, { minLength: 1, maxLength: 4 }).map((some) => some.join(""));
  const [renamed, deleted, added] = ["one", "two", "three"].map((text) =>
    inRepo(["hash-object", "-w", "--stdin"], text),
  );
  const tree = (...files) => inRepo(["mktree", "-z"], files.map((file) => `100644 blob ${file.join("\t")}\0`).join(""));

  const samples = await fc.sample(fc.uniqueArray(name, { minLength: 4 }), { seed: 7, numRuns: 25 });
  for (const [from, to, old, fresh] of samples) {
    const trees = [tree([renamed, from], [deleted, old]), tree([renamed, to], [added, fresh])];
    const changes = parseChanges(inRepo(["diff-tree", "-r", "-z", "--raw", "--find-renames", ...trees]));
    expect(new Set(changes.map(({ before, after }) => [before, after]))).toEqual(
      new Set([
        [from, to],
        [old, null],
        [null, fresh],
      ]),
    );
  }
});

test("a list of refs that is cut off anywhere is no answer, and never a shorter list", async () => {
  await using world = new World();
  const names = ["refs/heads/0000", "refs/heads/größe", "refs/heads/main"];
  for (const name of names) git(world.repo.gitDir, ["update-ref", name, "main"]);
  let [answer, length] = [undefined, Infinity];
  using server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const options = { input: await request.text(), env: { GIT_PROTOCOL: "version=2" } };
      answer ??= git(world.repo.gitDir, ["upload-pack", "--stateless-rpc", "."], options);
      return new Response(answer.slice(0, length));
    },
  });
  const ask = () => lsRefs(server.url.origin, ["refs/heads/"], "", new AbortController().signal);

  expect(await ask()).toEqual(new Map(names.map((name) => [name, world.repo.tip("main")])));
  for (length = 0; length < answer.length; length++) expect(await ask()).toBeUndefined();
});
