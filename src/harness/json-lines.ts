import { parseJson } from "../base/json.ts";

const LONGEST_LINE = 1024 * 1024;
/** A long string keeps this many bytes of its start, and at least as many of its end. */
const PART = 32 * 1024;
const GAP = Buffer.from("\\n…\\n");
const [NEWLINE, QUOTE, BACKSLASH, LETTER_U] = [0x0a, 0x22, 0x5c, 0x75];

/**
 * Splits a stream into JSON values in bounded memory. Of a long line's strings only the two ends are kept, so that a
 * 50 MB tool result still counts as that tool's result, and a long last message keeps its closing block.
 * What isn't JSON, or is too long even then, is passed over.
 */
export class JsonLines {
  readonly #line = Buffer.allocUnsafe(LONGEST_LINE);
  #length = 0;
  /** Where each part of the current string begins; undefined between strings. */
  #parts: number[] | undefined;
  /** Bytes left of an escape, which is never cut; -1 just after its backslash. */
  #escape = 0;

  constructor(private readonly onValue: (value: unknown) => void) {}

  push(chunk: Uint8Array): void {
    const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    let start = 0;
    for (let end = bytes.indexOf(NEWLINE); end >= 0; end = bytes.indexOf(NEWLINE, start)) {
      if (this.#length === 0 && end - start <= 2 * PART) {
        this.#emit(bytes.toString("utf8", start, end));
      } else {
        this.#gather(bytes, start, end);
        this.end();
      }
      start = end + 1;
    }
    this.#gather(bytes, start, bytes.length);
  }

  /** Ends the line that has been gathered. Call at the end of the stream too, whose last line may lack a newline. */
  end(): void {
    const line = this.#length < LONGEST_LINE ? this.#line.toString("utf8", 0, this.#length) : "";
    this.#length = 0;
    this.#parts = undefined;
    this.#escape = 0;
    this.#emit(line);
  }

  #emit(line: string): void {
    const value = line.trimStart().startsWith("{") ? parseJson(line) : undefined;
    if (value !== undefined) this.onValue(value);
  }

  #gather(bytes: Buffer, start: number, end: number): void {
    for (let at = start; at < end && this.#length < LONGEST_LINE; at++) {
      const byte = bytes[at] as number;
      this.#follow(byte);
      this.#line[this.#length++] = byte;
    }
  }

  #follow(byte: number): void {
    if (this.#escape > 0) this.#escape--;
    else if (this.#escape < 0) this.#escape = byte === LETTER_U ? 4 : 0;
    else if (byte === QUOTE) this.#parts = this.#parts ? undefined : [this.#length];
    else if (this.#parts) {
      if (this.#length - (this.#parts.at(-1) as number) >= PART) this.#beginPart(this.#parts);
      if (byte === BACKSLASH) this.#escape = -1;
    }
  }

  /** With three parts full, the middle one gives way. */
  #beginPart(parts: number[]): void {
    const [, middle, last] = parts;
    if (middle !== undefined && last !== undefined) {
      const afterGap = middle + GAP.copy(this.#line, middle);
      this.#line.copyWithin(afterGap, last, this.#length);
      this.#length -= last - afterGap;
      parts.pop();
    }
    parts.push(this.#length);
  }
}
