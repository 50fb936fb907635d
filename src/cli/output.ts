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

/** Blocks until all of it is out. Setting up process.stdout would cost more than all the rest of `status`. */
export function write(data: string | Uint8Array, descriptor = 1): void {
  const bytes = typeof data === "string" ? Buffer.from(data) : data;
  for (let done = 0; done < bytes.length; ) {
    try {
      done += writeSync(descriptor, bytes, done);
    } catch (error) {
      // Whoever shares the pipe may have made it non-blocking.
      if (!hasCode(error, "EAGAIN")) throw error;
      Bun.sleepSync(1);
    }
  }
}
