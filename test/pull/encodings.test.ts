import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { readingsOf } from "../../src/pull/inspection/encodings.ts";
import { anyText, forAll } from "../support/property.ts";

const bytes = (minLength) => fc.uint8Array({ minLength, maxLength: 60 }).map((array) => Buffer.from(array));
const anyProse = anyText.map((text) => `${text} `);
const encoding = fc.constantFrom("base64", "base64url", "hex");
const width = fc.integer({ min: 1, max: 80 });

test("an encoded secret is read, and placed, whatever lies around it and wherever its lines break", async () => {
  await forAll(anyProse, bytes(0), bytes(16), bytes(0), encoding, width, (prose, before, secret, after, name, most) => {
    const encoded = Buffer.concat([before, secret, after]).toString(name);
    const content = Buffer.from(prose + encoded.replace(new RegExp(`.{${most}}`, "g"), "$&\r\n  ") + prose);
    const reading = readingsOf(content).find((one) => one.bytes.includes(secret));
    const at = reading.bytes.indexOf(secret);
    const written = content.toString("utf8", ...reading.placeOf(at, at + secret.length)).replace(/\s/g, "");
    expect([encoded.includes(written), written.length >= (secret.length * 4) / 3]).toEqual([true, true]);
  });
});

test.each([
  [
    "xxd",
    "00000000: 6b65 793d 6d61 6465 2d75 702d 6b65 792d  key=made-up-key-",
    "00000010: 3031 3233 3435 3637 3839 21              0123456789!",
  ],
  [
    "hexdump -C",
    "00000000  6b 65 79 3d 6d 61 64 65  2d 75 70 2d 6b 65 79 2d  |key=made-up-key-|",
    "00000010  30 31 32 33 34 35 36 37  38 39 21                 |0123456789!|",
  ],
  ["hexdump", "0000000 656b 3d79 616d 6564 752d 2d70 656b 2d79", "0000010 3130 3332 3534 3736 3938 0021"],
  [
    "curl --trace, whose text may look like more bytes",
    "0000: 61 62 20 3d 6d 61 64 65 2d 75 70 2d 6b 65 79 2d ab =made-up-key-",
    "0010: 30 31 32 33 34 35 36 37 38 39 21                0123456789!",
  ],
  [
    "tcpdump",
    "0x0000:  6B65 793D 6D61 6465 2D75 702D 6B65 792D  key=made-up-key-",
    "0x0010:  3031 3233 3435 3637 3839 21              0123456789!",
  ],
])("a secret is read in the rows of %s, bare, in a log and in JSON, and placed with their text", (_name, ...rows) => {
  const secret = "made-up-key-0123456789";
  for (const between of ["\n", "\r\n2031-01-04 12:00:00 DEBUG ", "\\n"]) {
    const content = Buffer.from(["Sent:", ...rows, "Done"].join(between));
    const reading = readingsOf(content).find((one) => one.bytes.includes(secret));
    const at = reading.bytes.indexOf(secret);
    expect(content.toString("utf8", ...reading.placeOf(at, at + secret.length))).toEndWith(rows.join(between));
  }
});
