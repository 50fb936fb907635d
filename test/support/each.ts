import { test } from "bun:test";

const HAS_ALL_ROWS = process.env.THIRDSHIFT_TEST_ROWS === "all";

/** As `test.each`, for tables whose every row is a whole Run. A quick run takes every third. */
export function each(rows) {
  return test.each(rows.filter((_row, index) => HAS_ALL_ROWS || index % 3 === 0));
}
