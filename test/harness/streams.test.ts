import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { ADAPTERS } from "../../src/harness/adapters.ts";
import { resetIn } from "../../src/harness/codex.ts";
import { JsonLines } from "../../src/harness/json-lines.ts";
import { Progress } from "../../src/harness/progress.ts";
import { DIALECTS } from "../fakes/harness/dialects.ts";
import { chunksOf, forAll } from "../support/property.ts";

function valuesIn(text, sizes) {
  const values = [];
  const lines = new JsonLines((value) => values.push(value));
  for (const chunk of chunksOf(Buffer.from(text), sizes)) lines.push(chunk);
  lines.end();
  return values;
}

test("lines come through whole wherever the chunks are cut, and junk between them is passed over", async () => {
  const junk = fc.constantFrom("", "Warning: no ripgrep\n", '{"cut": "off\\\n', "\r\n", "42\n");
  const lines = fc.array(fc.tuple(junk, fc.jsonValue({ stringUnit: "binary" })));
  await forAll(lines, fc.array(fc.integer({ min: 1, max: 60 }), { minLength: 1 }), (entries, sizes) => {
    const texts = entries.map(([, value]) => JSON.stringify({ value }));
    const stream = entries.map(([before], index) => before + texts[index]).join("\n");
    expect(valuesIn(stream, sizes)).toEqual(texts.map((text) => JSON.parse(text)));
  });
});

test("a huge string keeps both its ends, wherever an escape falls, and the rest of its line survives", () => {
  for (let shift = 0; shift < 12; shift++) {
    const text = "x".repeat(shift) + '\x01"\\'.repeat(200_000) + "x".repeat(shift);
    const [value] = valuesIn(JSON.stringify({ text, after: "kept" }), [65_536]);
    const [start, end, ...more] = value.text.split("\n…\n");
    expect([value.after, text.startsWith(start), text.endsWith(end), more]).toEqual(["kept", true, true, []]);
    for (const part of [start, end]) expect(JSON.stringify(part).length).toBeWithin(32_000, 66_000);
  }
});

test.each(Object.keys(ADAPTERS))("the %s adapter gives well-typed events whatever replaces a field", async (name) => {
  const dialect = DIALECTS[name]("id");
  const lines = [
    dialect.start([]),
    dialect.say("Hi"),
    dialect.tool("c", "ls"),
    dialect.toolDone("c", "ls", ""),
    dialect.finish("Hi", 1),
    dialect.fail("limit", 1).events,
  ].flat();
  await forAll(fc.constantFrom(...lines), fc.nat(12), fc.jsonValue(), (line, place, junk) => {
    let seen = 0;
    const mangled = JSON.parse(JSON.stringify(line, (_key, value) => (seen++ === place ? junk : value)));
    const progress = new Progress();
    for (const event of progress.take(ADAPTERS[name].events(mangled))) {
      for (const key of ["id", "text", "name", "output", "what"]) expect(typeof (event[key] ?? "")).toBe("string");
      expect(Object.values(event.usage ?? {}).every(Number.isFinite)).toBe(true);
    }
    expect(progress.named ?? "none").not.toStartWith("-");
  });
});

test.each([
  ["refusal", "Invalid prompt: your prompt was flagged as potentially violating our usage policy."],
  ["refusal", "This content was flagged for possible cybersecurity risk. If this seems wrong, try rephrasing"],
  ["billing", "Quota exceeded. Check your plan and billing details."],
  ["usage limit", "exceeded retry limit, last status: 429 Too Many Requests"],
  ["overload", "stream disconnected before completion: error sending request"],
  ["other", "Codex ran out of room in the model's context window."],
])("codex's failure is of the kind %s: %s", (kind, message) => {
  expect(ADAPTERS.codex.events({ type: "turn.failed", error: { message } })).toMatchObject([{ trouble: { kind } }]);
});

test.each([
  ["billing", { api_error_status: 400, result: "You have reached your specified workspace API usage limits." }],
  ["budget", { subtype: "error_max_turns" }],
  ["other", { api_error_status: 400, result: "Prompt is too long" }],
])("claude's failure is of the kind %s: %j", (kind, fields) => {
  expect(ADAPTERS.claude.events({ type: "result", is_error: true, ...fields }).at(-1).trouble.kind).toBe(kind);
});

test("claude has left auto mode if it reports any that restricts it", () => {
  const isDoomed = (permissionMode) =>
    Boolean(
      ADAPTERS.claude.dooms(
        { subtype: "init", permissionMode },
        { permissionArgs: ["--permission-mode", "auto"], extraArgs: [] },
      ),
    );
  const restricted = ["default", "plan", "acceptEdits", "dontAsk"];
  expect([...restricted, "auto", "bypassPermissions"].filter(isDoomed)).toEqual(restricted);
});

test("codex's reset time is read as local time, today, tomorrow or on the day it names", () => {
  const now = new Date(2027, 0, 2, 12);
  expect(resetIn("or try again at 8:38 PM.", now)).toBe(new Date(2027, 0, 2, 20, 39).getTime());
  expect(resetIn("or try again at 8:38 AM.", now)).toBe(new Date(2027, 0, 3, 8, 39).getTime());
  expect(resetIn("or try again at Jan 9th, 2027 8:38 AM.", now)).toBe(new Date(2027, 0, 9, 8, 39).getTime());
  expect(resetIn("or try again later.", now)).toBeUndefined();
});
