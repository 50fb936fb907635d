import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { readHandover, readVerdict } from "../../src/session/last-message.ts";
import { anyText, forAll } from "../support/property.ts";

const DONE = '{"result": "done"}';
const fenced = (json) => `\`\`\`json\n${json}\n\`\`\``;

test.each([
  `Words.\n\n${fenced(DONE)}`,
  `Words.\r\n\r\n\`\`\`JSON\r\n{"result": " Done "}\r\n\`\`\`\r\n`,
  `Words. \`\`\`json ${DONE} \`\`\``,
  `Words.\n~~~\n{\n  "result": "done",\n  "title": null,\n  "replies": [\n    {"to": "1"}\n  ]\n}\n~~~`,
  `Words.\n${DONE}`,
])("a Handover may be written as %j", (message) => {
  expect(readHandover(message)).toMatchObject({ result: "done", words: "Words." });
});

test.each([
  `${fenced(DONE)}\nBut really this is NOT finished.`,
  `The prompt wants ${DONE}`,
  `${fenced(DONE)}\n${fenced('{"result": "almost"}')}`,
  `${fenced(DONE)}\n\`\`\`json\n{"result": "par`,
  fenced(`{"example":\n${DONE}\n}`),
  "",
])("%j has no Handover", (message) => {
  expect(readHandover(message)).toBeUndefined();
});

test("whatever comes before the block or stands in its texts, it is the block that is read", async () => {
  const noise = fc.array(fc.oneof(anyText, fc.constantFrom(fenced(DONE), '\n{"findings": []}\n', "\n{", "```", '"')));
  await forAll(noise, noise, fc.nat(2), (before, inside, indent) => {
    const findings = [{ status: "open", severity: "low", summary: inside.join("") }];
    const block = JSON.stringify({ result: "partial", title: inside.join(""), findings }, null, indent);
    const message = `${before.join("")}\n${fenced(block)}`;
    expect([readHandover(message)?.result, readVerdict(message)]).toEqual(["partial", findings]);
  });
});
