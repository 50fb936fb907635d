import { writeSync } from "node:fs";
import { hasCode } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";

export function print(lines: string | string[]): void {
  write(`${typeof lines === "string" ? lines : lines.join("\n")}\n`);
}

export function complain(line: string): void {
  write(`${line}\n`, 2);
}

export function warn(message: string): void {
  complain(`warning: ${oneLine(message)}`);
}

/**
 * Blocks until all of it is out; setting up process.stdout would cost more than all the rest of `status`. False if the
 * reader has gone, as `head` does. That is no error, and must not change the exit code.
 */
export function write(data: string | Uint8Array, descriptor = 1): boolean {
  const bytes = typeof data === "string" ? new TextEncoder().encode(data) : data;
  for (let written = 0; written < bytes.length;) {
    try {
      written += writeSync(descriptor, bytes, written);
    } catch (error) {
      if (hasCode(error, "EPIPE", "EIO")) return false;
      // Whoever shares the pipe may have made it non-blocking.
      if (!hasCode(error, "EAGAIN")) throw error;
      Bun.sleepSync(1);
    }
  }
  return true;
}
