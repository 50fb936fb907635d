import { expect, test } from "bun:test";
import { probe } from "../../src/proc/liveness.ts";
import { realEffects } from "../../src/record/effects.ts";
import { repoLogsOf } from "../../src/record/layout.ts";
import { Recorder } from "../../src/record/recorder.ts";
import minimal from "../fixtures/record-minimal.json";
import { until } from "../support/until.ts";

function recorderWith(overrides = {}) {
  const [effects, warnings] = [[], []];
  const disk = { full: false, record: undefined };
  const write = (effect) => {
    if (disk.full) throw new Error("ENOSPC");
    effects.push(effect);
  };
  const adapter = {
    identity: realEffects.identity,
    markOpen: () => write("mark"),
    markEnded: () => write("unmark"),
    append: () => write("append"),
    async replace(_path, text) {
      write("replace");
      disk.record = JSON.parse(text);
    },
    ...overrides,
  };
  const address = { repoLogs: repoLogsOf("/logs", "acme/widgets"), id: "7-x" };
  const recorder = new Recorder(address, structuredClone(minimal), (message) => warnings.push(message), adapter);
  return { recorder, effects, warnings, disk };
}

test("the marker is made before the record, and removed after the outcome", async () => {
  const { recorder, effects } = recorderWith();
  await recorder.save();
  recorder.record.outcome = "merged";
  await recorder.save();
  expect(effects).toEqual(["mark", "replace", "replace", "unmark"]);
});

test("a disk that fills gives one warning in all, and the record catches up by itself", async () => {
  const { recorder, warnings, disk } = recorderWith();
  await recorder.save();
  disk.full = true;
  recorder.record.cause = "later";
  recorder.append("/logs/7-x.log", "line");
  expect([await recorder.save(), await recorder.save()]).toEqual([false, false]);
  disk.full = false;
  await until(() => disk.record.cause === "later");
  expect(warnings).toEqual([expect.stringContaining("ENOSPC")]);
});

test("a slow write never lands after a later one", async () => {
  const [landed, slow] = [[], Promise.withResolvers()];
  let started = false;
  const { recorder } = recorderWith({
    async replace(_path, text) {
      started = true;
      if (JSON.parse(text).cause === null) await slow.promise;
      landed.push(JSON.parse(text).cause);
    },
  });
  recorder.save();
  await until(() => started);
  recorder.record.cause = "later";
  const second = recorder.save();
  slow.resolve();
  await second;
  expect(landed).toEqual([null, "later"]);
});

test("a record whose pid has been reused is not live", async () => {
  const own = realEffects.identity();
  const earlier = { ...own, process_start: own.process_start.replace(/\d+$/, "1970") };
  const records = [];
  for (const identity of [own, earlier]) {
    const { recorder, disk } = recorderWith({ identity: () => identity });
    recorder.claim();
    await recorder.save();
    records.push(disk.record);
  }
  expect(probe(records).map(({ state }) => state)).toEqual(["live", "died"]);
});
