import * as fc from "fast-check";
import { IS_QUICK } from "./each.ts";

const RUNS = Number(process.env.THIRDSHIFT_TEST_RUNS ?? (IS_QUICK ? 100 : 500));

/** Checks a property on seeded inputs, so that a failure repeats. The last argument is the check. */
export async function forAll(...arbitrariesThenCheck) {
  const check = arbitrariesThenCheck.pop();
  const property = fc.property(...arbitrariesThenCheck, (...values) => void check(...values));
  await fc.assert(property, { seed: 7, numRuns: RUNS });
}

export const anyText = fc.string({ unit: "binary" });

/** Cuts bytes into chunks of the given sizes, over and over. */
export function chunksOf(bytes: Buffer, sizes: number[]) {
  const chunks = [];
  for (let at = 0; at < bytes.length; at += chunks.at(-1).length) {
    chunks.push(bytes.subarray(at, at + sizes[chunks.length % sizes.length]));
  }
  return chunks;
}
