import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { markerIn, withMarker } from "../../src/github/marker.ts";
import { anyText, forAll } from "../support/property.ts";

const words = fc.array(fc.stringMatching(/^[\w-]{1,20}$/), { minLength: 1, maxLength: 4 });

test("a marker is read back after any text, but not where a person has quoted it or written on", async () => {
  await forAll(anyText, words, words, (text, forged, own) => {
    const comment = withMarker(withMarker(text, ...forged), ...own);
    expect([markerIn(comment), markerIn(`${comment}\r\n`)]).toEqual([own, own]);
    expect([markerIn(comment.replace(/^/gm, "> ")), markerIn(`${comment}\nWhy?`)]).toEqual([undefined, undefined]);
  });
});
