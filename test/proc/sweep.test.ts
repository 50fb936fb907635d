import { expect, spyOn, test } from "bun:test";
import * as fs from "node:fs";
import { scan, scanPs } from "../../src/proc/marks.ts";
import { sweep } from "../../src/proc/sweep.ts";
import { isRunning, until } from "../support/until.ts";

/** Not `sleep`, whose environment macOS hides. */
const sleeper = (mark, first = "") =>
  Bun.spawn([process.execPath, "-e", `${first}; await Bun.sleep(600_000)`], {
    detached: true,
    env: { PATH: process.env.PATH, THIRDSHIFT_MARK: mark },
  });

test("the macOS scan, run on the real ps, ends what carries the mark and nothing else", async () => {
  const mark = crypto.randomUUID();
  const ours = sleeper(mark, 'console.log(String(Bun.spawn(["/bin/sleep", "600"], { env: {} }).pid))');
  const other = sleeper(`${mark}-other`);
  const childWithHiddenEnvironment = Number(Buffer.from((await ours.stdout.getReader().read()).value));
  // Linux's ps spells the flag differently.
  expect(await sweep([mark], scanPs(process.platform === "linux" ? "e" : "-E"))).toEqual(new Set());
  await until(() => !isRunning(childWithHiddenEnvironment));
  expect([isRunning(ours.pid), isRunning(other.pid)]).toEqual([false, true]);
  other.kill();
});

test("a pid that has lost the mark since the scan is not signalled", async () => {
  const stranger = sleeper("another");
  const answers = [new Map([[stranger.pid, "ours"]])];
  await sweep(["ours"], async () => answers.shift() ?? new Map());
  expect(isRunning(stranger.pid)).toBe(true);
  stranger.kill();
});

test.if(process.platform === "linux")("a scan finds a process that was forked after it began", async () => {
  const mark = crypto.randomUUID();
  const before = fs.readdirSync("/proc");
  const child = sleeper(mark, "console.log()");
  using _child = { [Symbol.dispose]: () => child.kill() };
  await child.stdout.getReader().read();
  using _listing = spyOn(fs, "readdirSync").mockReturnValueOnce(before);
  expect((await scan()).get(child.pid)).toBe(mark);
});
