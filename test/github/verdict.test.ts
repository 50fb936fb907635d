import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { judge } from "../../src/github/verdict.ts";
import { Commit } from "../fakes/github/commit.ts";
import { forAll } from "../support/property.ts";

const PASSES = ["success", "neutral"];
const OTHERS = [
  "failure",
  "timed_out",
  "cancelled",
  "action_required",
  "stale",
  "startup_failure",
  "novel",
  "queued",
  "in_progress",
];
const result = fc.oneof(
  { weight: 2, arbitrary: fc.constantFrom(...PASSES) },
  { weight: 1, arbitrary: fc.constantFrom(...OTHERS) },
);

/** Each event is a new attempt of one of six checks, which all share the job name "test" where they can. */
const events = fc.array(fc.record({ check: fc.nat(5), result }), { minLength: 1, maxLength: 12 });

function verdictAfter(history, seed, evidence = {}) {
  const commit = new Commit("abc");
  for (const { check, result } of history) {
    if (check < 3) {
      commit.workflow({
        workflow: check % 2,
        event: check < 2 ? "pull_request" : "push",
        jobs: { test: result },
        result,
      });
    } else if (check < 5) commit.check("test", result, { app: { id: check, slug: "app" } });
    else commit.status("test", PASSES.includes(result) ? "success" : result === "queued" ? "pending" : "failure");
  }
  const shuffled = (items) =>
    items.toSorted((a, b) => Bun.hash.crc32(`${seed}${a.id}`) - Bun.hash.crc32(`${seed}${b.id}`));
  const checks = {
    checkRuns: shuffled(commit.checkRuns),
    workflowRuns: shuffled(commit.workflowRuns),
    statuses: commit.statuses,
    unreadable: [],
  };
  return judge({
    checks,
    rules: { requiredChecks: [], complete: true },
    ignore: [],
    isStalled: false,
    graceOver: true,
    restarted: false,
    reruns: [],
    ...evidence,
  }).is;
}

test("in any order of events and of lists, it is green exactly when every latest attempt has passed", async () => {
  await forAll(events, fc.nat(), (history, seed) => {
    const results = new Map(history.map(({ check, result }) => [check, result]));
    // Checks 0 and 2 are one workflow on two events.
    const gaveWay = (check) =>
      [0, 2].includes(check) && results.get(check) === "cancelled" && PASSES.includes(results.get(2 - check));
    const latest = [...results].filter(([check]) => !gaveWay(check)).map(([, outcome]) => outcome);
    expect(verdictAfter(history, seed) === "green").toBe(latest.every((one) => PASSES.includes(one)));
  });
});

test("it is never green within the grace period, with a required check missing, or with rules withheld", async () => {
  const doubt = fc.constantFrom(
    { graceOver: false },
    { rules: { requiredChecks: [{ name: "e2e", appId: null }], complete: true } },
    { rules: { requiredChecks: [], complete: false } },
  );
  await forAll(events, doubt, (history, evidence) =>
    expect(["red", "pending"]).toContain(verdictAfter(history, 0, evidence)),
  );
});

test("a cancelled check is red only after the grace period", () => {
  const history = [{ check: 0, result: "cancelled" }];
  expect([verdictAfter(history, 0, { graceOver: false }), verdictAfter(history, 0)]).toEqual(["pending", "red"]);
});
