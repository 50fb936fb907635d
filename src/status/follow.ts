import { closeSync, openSync, readSync } from "node:fs";
import { Failure } from "../base/errors.ts";
import { unlessMissing } from "../base/files.ts";
import { sleep } from "../base/wait.ts";
import { readCommand, type StoredCommand } from "../record/reader.ts";
import { describe } from "./report.ts";
import type { Command } from "./schema.ts";

const POLL = 100;
const CHUNK = 256 * 1024;

/** The Command as it is now, and again after each short pause, until the caller has seen enough. */
export async function* looksAt(command: StoredCommand): AsyncGenerator<Command> {
  for (let stored = command; ; stored = readCommand(command) ?? pruned(command)) {
    yield* describe([stored]);
    await sleep(POLL);
  }
}

function pruned({ id }: StoredCommand): never {
  throw new Failure(`The record of ${id} has been removed.`);
}

/** Where to begin in each of these files, at the start of a line, to read at most so many bytes of their end. */
export async function startsOfTail(paths: string[], bytes: number): Promise<Map<string, number>> {
  const starts = new Map<string, number>();
  let left = Math.floor(bytes);
  for (const path of paths.toReversed()) {
    const file = Bun.file(path);
    const cut = Math.max(0, file.size - left);
    const lineEnd = cut === 0 ? 0 : (await file.slice(cut - 1).bytes()).indexOf(0x0a);
    starts.set(path, lineEnd < 0 ? file.size : cut + lineEnd);
    left = Math.max(0, left - file.size);
  }
  return starts;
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
