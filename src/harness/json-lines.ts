import { parseJson } from "../base/json.ts";

const LONGEST_LINE = 1024 * 1024;
const LONGEST_STRING = 64 * 1024;
const [NEWLINE, QUOTE, BACKSLASH, LETTER_U] = [0x0a, 0x22, 0x5c, 0x75];

/**
 * Splits a stream into JSON values in bounded memory. Of a long line's strings only the start is kept, so that a
 * 50 MB tool result still counts as that tool's result. What isn't JSON, or is too long even then, is passed over.
 */
export class JsonLines {
  readonly #line = Buffer.allocUnsafe(LONGEST_LINE);
  #length = 0;
  /** How much of the current string is kept; -1 between strings. */
  #inString = -1;
  /** Bytes left of an escape, which is kept or dropped whole; -1 just after its backslash. */
  #escape = 0;
  #keep = true;

  constructor(private readonly onValue: (value: unknown) => void) {}

  push(chunk: Uint8Array): void {
    const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    let start = 0;
    for (let end = bytes.indexOf(NEWLINE); end >= 0; end = bytes.indexOf(NEWLINE, start)) {
      if (this.#length === 0 && end - start <= LONGEST_STRING) {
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
    [this.#length, this.#inString, this.#escape, this.#keep] = [0, -1, 0, true];
    this.#emit(line);
  }

  #emit(line: string): void {
    const value = line.trimStart().startsWith("{") ? parseJson(line) : undefined;
    if (value !== undefined) this.onValue(value);
  }

  #gather(bytes: Buffer, start: number, end: number): void {
    for (let at = start; at < end && this.#length < LONGEST_LINE; at++) {
      const byte = bytes[at] as number;
      if (this.#keeps(byte)) this.#line[this.#length++] = byte;
    }
  }

  #keeps(byte: number): boolean {
    if (this.#escape !== 0) {
      this.#escape = this.#escape > 0 ? this.#escape - 1 : byte === LETTER_U ? 4 : 0;
    } else if (byte === QUOTE) {
      this.#inString = this.#inString < 0 ? 0 : -1;
      return true;
    } else if (this.#inString < 0) {
      return true;
    } else {
      this.#keep = this.#inString < LONGEST_STRING;
      if (byte === BACKSLASH) this.#escape = -1;
    }
    if (this.#keep) this.#inString++;
    return this.#keep;
  }
}
