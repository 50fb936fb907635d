// What a bare `scripts/test` leaves to `scripts/test --all`, so that it stays quick enough to be run often.
import { test } from "bun:test";

export const IS_QUICK = process.env.THIRDSHIFT_TEST_QUICK === "yes";

/** As `test.each`, for tables whose every row is a whole Run. A quick run takes the first. */
export function each(rows) {
  return test.each(IS_QUICK ? rows.slice(0, 1) : rows);
}

/** As `test`, for a story of several Runs or a large input. */
export const long = IS_QUICK ? test.skip : test;
