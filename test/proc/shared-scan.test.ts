import { afterEach, beforeEach, expect, test } from "bun:test";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { tryLock } from "../../src/proc/lock.ts";
import { scan } from "../../src/proc/marks.ts";
import { isMarkGone } from "../../src/proc/shared-scan.ts";

const usualHome = process.env.THIRDSHIFT_HOME;
const usualFolder = process.cwd();
let home = "";
beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), "thirdshift-"));
  process.env.THIRDSHIFT_HOME = home;
});
afterEach(() => {
  if (usualHome === undefined) delete process.env.THIRDSHIFT_HOME;
  else process.env.THIRDSHIFT_HOME = usualHome;
  process.chdir(usualFolder);
  rmSync(home, { recursive: true });
});

test("guards that ask together share a scan, and only a mark that nothing carries is gone", async () => {
  const marks = Array.from({ length: 6 }, () => crypto.randomUUID());
  await using survivor = Bun.spawn([process.execPath, "-e", "console.log(); await Bun.sleep(600_000)"], {
    env: { THIRDSHIFT_MARK: marks[4] },
  });
  await survivor.stdout.getReader().read();
  let scans = 0;
  const counted = () => {
    scans++;
    return scan();
  };
  const lock = tryLock(join(home, "locks/sweeping.lock"));
  const answers = marks.map((mark) => isMarkGone(mark, counted));
  lock[Symbol.dispose]();
  expect(await Promise.all(answers)).toEqual([true, true, true, true, false, true]);
  expect([scans, readdirSync(join(home, "sweeping"))]).toEqual([1, []]);
});

test("a question from where other processes are seen is left to a scan there", async () => {
  const theirs = join(home, "sweeping", `1-${crypto.randomUUID()}`);
  mkdirSync(join(home, "sweeping"));
  writeFileSync(theirs, "");
  expect([await isMarkGone("ours"), readFileSync(theirs, "utf8")]).toEqual([true, ""]);
});

test("a home that is moved while a guard waits, or before, is not made again", async () => {
  const old = join(home, "old");
  process.env.THIRDSHIFT_HOME = old;
  const lock = tryLock(join(old, "locks/sweeping.lock"));
  const answer = isMarkGone("ours");
  renameSync(old, join(home, "new"));
  lock[Symbol.dispose]();
  expect([await answer, await isMarkGone("ours"), readdirSync(home)]).toEqual([true, false, ["new"]]);
});

test("nothing counts as gone if the scan fails, the lock is never free or the home can't be written", async () => {
  expect(await isMarkGone("ours", () => Promise.reject(new Error("no ps")))).toBe(false);
  {
    using _stuck = tryLock(join(home, "locks/sweeping.lock"));
    expect(await isMarkGone("ours")).toBe(false);
  }
  rmSync(join(home, "sweeping"), { recursive: true });
  writeFileSync(join(home, "sweeping"), "");
  expect(await isMarkGone("ours")).toBe(false);
}, 60_000);
