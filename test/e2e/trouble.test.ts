import { cpSync } from "node:fs";
import { join } from "node:path";
import { each } from "../support/each.ts";
import { CASES, expectRight, recordingOf } from "../support/trouble.ts";
import { World } from "../support/world.ts";

each(Object.entries(CASES))("%s is taken for what it is", async (name, trouble) => {
  // Most were recorded in the Sandbox, where claude is asked for this mode.
  const claude = trouble.flags?.includes("--no-sandbox")
    ? {}
    : { permission_args: ["--permission-mode", "acceptEdits"] };
  await using world = new World({ harness: { default: trouble.harness, claude } });
  cpSync(recordingOf(name), join(world.bin, "recording"));
  world.program(trouble.harness, `cat '${world.bin}/recording'; exit 1`);
  await expectRight(world, trouble);
});
