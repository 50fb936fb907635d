// With THIRDSHIFT_TEST_RECORD=yes this also writes the streams that the default suite plays back.
import { test } from "bun:test";
import { readFileSync } from "node:fs";
import { CASES, expectRight, recordingOf } from "../support/trouble.ts";
import { worldWith } from "./harnesses.ts";
import { ModelServer } from "./model-server.ts";

/** The first launch's lines, without this machine's paths and the long lists of what the CLI has installed. */
function firstLaunch(world) {
  const text = readFileSync(world.record().session_log, "utf8").replaceAll(world.dir, "");
  const lines = text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const end = lines.findIndex(({ type }) => type === "result" || type === "turn.failed");
  const kept = lines.slice(0, end < 0 ? undefined : end + 1).map((line) => {
    const { type, subtype, session_id, model, permissionMode } = line;
    return subtype === "init" ? { type, subtype, session_id, model, permissionMode } : line;
  });
  return kept.map((line) => `${JSON.stringify(line)}\n`).join("");
}

test.each(Object.entries(CASES))("%s", async (name, trouble) => {
  using model = new ModelServer();
  await using world = worldWith(trouble.harness, model, ...trouble.turns);
  trouble.arrange?.(world);
  await expectRight(world, trouble);
  if (process.env.THIRDSHIFT_TEST_RECORD) await Bun.write(recordingOf(name), firstLaunch(world));
});
