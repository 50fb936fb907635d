import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { streamRedactor } from "../../src/base/redact.ts";
import { oneLine, safeJson, shellQuote } from "../../src/base/text.ts";
import { anyText, chunksOf, forAll } from "../support/property.ts";

const hostile = fc
  .array(
    fc.oneof(anyText, fc.constantFrom("\x1b[2J", "\x1b]0;x\x07", "\x9b", "\u202e", "\u2066", "\r", "\n", "\u2028")),
  )
  .map((parts) => parts.join(""));

test("no control or bidi character gets through as a line or as JSON", async () => {
  await forAll(hostile, (text) => {
    expect(oneLine(text) + safeJson(text)).not.toMatch(/[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/u);
    expect(JSON.parse(safeJson(text))).toBe(text);
  });
});

test("a quoted word reaches a real shell's command as it is", async () => {
  const words = await fc.sample(fc.string({ unit: fc.constantFrom(..."a '\"$`\\;*~#!\n") }), { seed: 7, numRuns: 200 });
  const printed = Bun.spawnSync(["sh", "-c", `printf '%s\\0' ${words.map(shellQuote).join(" ")}`]).stdout.toString();
  expect(printed.split("\0").slice(0, -1)).toEqual(words);
});

test("a secret is redacted wherever the chunks are cut, and nothing else changes", async () => {
  const secret = "ghp_secret";
  const parts = fc.array(fc.constantFrom(secret, "ghp_", "g", "secret", "é", "\n"));
  await forAll(parts, fc.array(fc.integer({ min: 1, max: 15 }), { minLength: 1 }), (pieces, sizes) => {
    const text = pieces.join("");
    const output = [...chunksOf(Buffer.from(text), sizes), Buffer.alloc(0)].map(streamRedactor(() => [secret]));
    expect(Buffer.concat(output).toString()).toBe(text.replaceAll(secret, "[withheld]"));
  });
});
