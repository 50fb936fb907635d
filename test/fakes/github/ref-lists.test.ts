import { expect, test } from "bun:test";
import { World } from "../../support/world.ts";
import { listRefs } from "./ref-lists.ts";

test("the silence of a git that failed is not remembered", async () => {
  await using world = new World();
  const question = crypto.randomUUID();
  const answering = (text) => listRefs(world.repo.gitDir, question, async () => Buffer.from(text)).then(String);
  expect([await answering(""), await answering("refs"), await answering("not asked")]).toEqual(["", "refs", "refs"]);
});
