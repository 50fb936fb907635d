import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { namesIn } from "../../src/base/files.ts";
import { tryLock } from "../../src/proc/lock.ts";
import { scan } from "../../src/proc/marks.ts";
import { isMarkGone } from "../../src/proc/shared-scan.ts";
import { until } from "../support/until.ts";
import { World } from "../support/world.ts";

const holdTheLock = ({ home }) => tryLock(join(home, "locks/sweeping.lock"));

async function startMarked(world, mark) {
  const script = "console.log(); await Bun.sleep(600_000)";
  const child = world.spawn([process.execPath, "-e", script], { env: { THIRDSHIFT_MARK: mark } });
  await child.stdout.getReader().read();
  return child;
}

test("guards that ask together share a scan, and only a mark that nothing carries is gone", async () => {
  await using world = new World();
  const marks = Array.from({ length: 6 }, () => crypto.randomUUID());
  await startMarked(world, marks[4]);
  let scans = 0;
  const counted = () => {
    scans++;
    return scan();
  };
  const lock = holdTheLock(world);
  const answers = marks.map((mark) => isMarkGone(mark, world.home, counted));
  lock[Symbol.dispose]();
  expect(await Promise.all(answers)).toEqual([true, true, true, true, false, true]);
  expect([scans, readdirSync(join(world.home, "sweeping"))]).toEqual([1, []]);
});

test("a question from where other processes are seen is left to a scan there", async () => {
  await using world = new World();
  const theirs = world.write(join(world.home, "sweeping", `1-${process.pid}-${crypto.randomUUID()}`), "");
  expect([await isMarkGone("ours", world.home), readFileSync(theirs, "utf8")]).toEqual([true, ""]);
});

test.if(process.platform === "linux")("a guard whose environment is hidden gets no answer", async () => {
  await using world = new World();
  const hidden = world.spawn(["env", "-i", "/bin/sh", "-c", "echo; read _"], { stdin: "pipe" });
  await hidden.stdout.getReader().read();
  const folder = join(world.home, "sweeping");
  const lock = holdTheLock(world);
  const answer = isMarkGone("ours", world.home);
  const theirs = world.write(join(folder, namesIn(folder)[0].replace(/\d+-ours$/, `${hidden.pid}-theirs`)), "");
  lock[Symbol.dispose]();
  expect([await answer, readFileSync(theirs, "utf8")]).toEqual([true, ""]);
});

test("a scan that fails gives no answer", async () => {
  await using world = new World();
  await expect(isMarkGone("ours", world.home, () => Promise.reject(new Error("no ps")))).rejects.toThrow("no ps");
});

test("a home that is moved while a guard waits is not made again", async () => {
  await using world = new World();
  const lock = holdTheLock(world);
  const guard = world.start(["_sweep", crypto.randomUUID()]);
  await until(() => namesIn(join(world.home, "sweeping")).length > 0);
  renameSync(world.home, `${world.home}-moved`);
  lock[Symbol.dispose]();
  expect([(await guard.done).code, existsSync(world.home)]).toEqual([0, false]);
});

test.concurrent.each([
  ["the lock is never free", holdTheLock],
  ["its folder can't be made", (world) => void world.write(join(world.home, "sweeping"), "")],
  ["the home is gone", ({ home }) => renameSync(home, `${home}-moved`)],
])("a guard sweeps by itself if %s", async (_, spoil) => {
  await using world = new World();
  const mark = crypto.randomUUID();
  const left = await startMarked(world, mark);
  using _lock = spoil(world);
  const hadHome = existsSync(world.home);
  expect((await world.run("_sweep", mark)).code).toBe(0);
  await left.exited;
  expect([left.signalCode, existsSync(world.home)]).toEqual(["SIGTERM", hadHome]);
});
