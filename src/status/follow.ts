import { closeSync, openSync, readSync } from "node:fs";
import { Failure } from "../base/errors.ts";
import { unlessMissing } from "../base/files.ts";
import { sleep } from "../base/wait.ts";
import { readCommand, type StoredCommand } from "../record/reader.ts";
import { withLiveness } from "./report.ts";
import type { Command } from "./schema.ts";

const POLL = 100;
const CHUNK = 256 * 1024;
const NEWLINE = 0x0a;
const LONGEST_LAST_LINE = 16_000_000;

/** The Command as it is now, and again after each short pause, until the caller has seen enough. */
export async function* looksAt(command: StoredCommand): AsyncGenerator<Command> {
  for (let stored = command; ; stored = readCommand(command) ?? pruned(command)) {
    yield* withLiveness([stored]);
    await sleep(POLL);
  }
}

function pruned({ id }: StoredCommand): never {
  throw new Failure(`The record of ${id} has been removed.`);
}

/** Where to begin in each of these files, at the start of a line, to read about so many bytes of their end. */
export async function startsOfTail(paths: string[], bytes: number): Promise<Map<string, number>> {
  const starts = new Map<string, number>();
  let left = Math.floor(bytes);
  for (const path of paths.toReversed()) {
    const file = Bun.file(path);
    starts.set(path, left === 0 ? file.size : await lineStartNear(file, file.size - left));
    left = Math.max(0, left - file.size);
  }
  return starts;
}

/** The next one. Within the last line it is that line's own, or there would be nothing to read. */
async function lineStartNear(file: Bun.BunFile, offset: number): Promise<number> {
  if (offset <= 0) return 0;
  const next = offset + (await file.slice(offset - 1).bytes()).indexOf(NEWLINE);
  if (next >= offset && next < file.size) return next;
  const from = Math.max(0, offset - LONGEST_LAST_LINE);
  return from + (await file.slice(from, offset).bytes()).lastIndexOf(NEWLINE) + 1;
}

/** Reads a file that grows: each call gives what has been added since the last. */
export class Tail {
  #offset: number;

  constructor(
    private readonly path: string,
    start = 0,
  ) {
    this.#offset = start;
  }

  *read(): Generator<Buffer> {
    const file = unlessMissing(() => openSync(this.path, "r"));
    if (file === undefined) return;
    try {
      for (;;) {
        const chunk = Buffer.allocUnsafe(CHUNK);
        const length = readSync(file, chunk, 0, CHUNK, this.#offset);
        if (length === 0) return;
        this.#offset += length;
        yield chunk.subarray(0, length);
      }
    } finally {
      closeSync(file);
    }
  }
}
