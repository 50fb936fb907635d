import { expect, test } from "bun:test";
import { scanPs } from "../../src/proc/marks.ts";
import { sweep } from "../../src/proc/sweep.ts";
import { isRunning } from "../support/until.ts";

const sleeper = (mark) =>
  Bun.spawn(["sleep", "600"], { detached: true, env: { PATH: process.env.PATH, THIRDSHIFT_MARK: mark } });

test("the macOS scan, run on the real ps, ends what carries the mark and nothing else", async () => {
  const mark = crypto.randomUUID();
  const [ours, other] = [sleeper(mark), sleeper(`${mark}-other`)];
  // Linux's ps spells the flag differently.
  expect(await sweep([mark], scanPs(process.platform === "linux" ? "e" : "-E"))).toEqual(new Set());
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
