// The forms in which a secret gets into a file unseen: a Kubernetes Secret, a recorded `Authorization` header, an array of bytes,
// a hex dump.

/** `digits` of the encoding stand for `bytes`. Its `markup` has two characters, one of which would pass for a digit. */
const ENCODINGS = [
  { name: "base64", isDigit: tableOf(/[\w+/-]/), markup: /\\[nr]/g, digits: 4, bytes: 3 },
  { name: "hex", isDigit: tableOf(/[\da-f]/i), markup: /0x/g, digits: 2, bytes: 1 },
] as const;

/**
 * As xxd, hexdump, od, tcpdump and `curl --trace` print it: an offset, the bytes singly or in words, and often the same
 * as text. In a JSON string, rows are parted by `\n`.
 */
const DUMP_ROW =
  /(?:\b|\\n)(?:0x)?[\da-f]{4,16}(:?)(?= )((?:[ -]{1,4}(?:[\da-f]{2}){1,4}(?![\w:])){1,16})(?:(?!\\n).)*/gi;
/** Whatever looks like more is the row's text. */
const BYTES_IN_ROW = 16;

/** One way to read some content. */
export interface Reading {
  bytes: Buffer;
  /** Where in the content these of its bytes are written. */
  placeOf(from: number, to: number): [number, number];
}

/**
 * As it is, and as each encoding. All that is no digit is dropped, so line breaks and quotes don't matter. One of the
 * few places to begin at is then in step with any encoded part.
 */
export function readingsOf(content: Buffer): Reading[] {
  const decoded = ENCODINGS.flatMap(({ name, isDigit, markup, digits, bytes }) => {
    const bare = Buffer.from(content.toString("latin1").replace(markup, "  "), "latin1");
    const places = placesOfDigits(bare, isDigit);
    const text = textAt(content, places);
    return Array.from({ length: digits }, (_, skipped): Reading => {
      const placeOfDigit = (digit: number): number => places[skipped + digit] ?? content.length;
      return {
        bytes: Buffer.from(text.slice(skipped), name),
        placeOf: (from, to) => [
          placeOfDigit(Math.floor((from * digits) / bytes)),
          placeOfDigit(Math.ceil((to * digits) / bytes) - 1) + 1,
        ],
      };
    });
  });
  return [{ bytes: content, placeOf: (from, to) => [from, to] }, asDump(content), ...decoded];
}

/** Offsets and text have digits too, so only the rows' bytes are read. A place is whole rows, with their text. */
function asDump(content: Buffer): Reading {
  const bytes = Buffer.alloc(content.length);
  const rows: { from: number; to: number; bytesSoFar: number }[] = [];
  let size = 0;
  for (const { 0: row, 1: colon, 2: groups = "", index } of content.toString("latin1").matchAll(DUMP_ROW)) {
    // hexdump and od, which put no colon after the offset, print a word's second byte first.
    const inOrder = colon ? groups : groups.replace(/\b(\w\w)(\w\w)\b/g, "$2$1");
    size += bytes.write(inOrder.replace(/\W/g, "").slice(0, 2 * BYTES_IN_ROW), size, "hex");
    rows.push({ from: index, to: index + row.length, bytesSoFar: size });
  }
  return {
    bytes: bytes.subarray(0, size),
    placeOf: (from, to) => [
      rows.find(({ bytesSoFar }) => bytesSoFar > from)?.from ?? 0,
      rows.find(({ bytesSoFar }) => bytesSoFar >= to)?.to ?? content.length,
    ],
  };
}

function placesOfDigits(content: Buffer, isDigit: Uint8Array): Uint32Array {
  const places = new Uint32Array(content.length);
  let count = 0;
  for (let at = 0; at < content.length; at++) {
    places[count] = at;
    count += isDigit[content[at] ?? 0] ?? 0;
  }
  return places.subarray(0, count);
}

function textAt(content: Buffer, places: Uint32Array): string {
  const picked = Buffer.alloc(places.length);
  for (let at = 0; at < places.length; at++) picked[at] = content[places[at] ?? 0] ?? 0;
  return picked.toString("latin1");
}

function tableOf(digit: RegExp): Uint8Array {
  return Uint8Array.from({ length: 256 }, (_, code) => Number(digit.test(String.fromCharCode(code))));
}
