import { expect, test } from "bun:test";
import { parseSince } from "../../src/status/since.ts";

const NOW = new Date(2027, 0, 2, 12).getTime();

test.each([
  ["90m", new Date(2027, 0, 2, 10, 30)],
  ["1.5 Hours ago", new Date(2027, 0, 2, 10, 30)],
  ["Yesterday", new Date(2027, 0, 1)],
  ["2026-12-24", new Date(2026, 11, 24)],
  ["2026-12-24 18:30", new Date(2026, 11, 24, 18, 30)],
  ["2026-12-24T18:30:00+02:00", new Date("2026-12-24T16:30:00Z")],
  ["12", undefined],
  ["01/02/2027", undefined],
  ["2027-02-31", undefined],
  ["2026-13-01", undefined],
])("--since %s", (typed, time) => {
  expect(parseSince(typed, NOW)).toBe(time?.getTime());
});
