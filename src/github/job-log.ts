import { closeSync, openSync, writeSync } from "node:fs";
import { messageOf } from "../base/errors.ts";
import { PRIVATE_FILE } from "../base/files.ts";
import { plainText } from "../base/text.ts";
import { MINUTE } from "../base/time.ts";
import type { Repo } from "./client.ts";

const DOWNLOAD_TIMEOUT = 5 * MINUTE;
/** Room for the clean-up steps that a job logs after its failure. */
const TAIL_BYTES = 512 * 1024;
/** Of a longer log, a file keeps this much of the start, and the tail. */
const MOST_SAVED_BYTES = 50_000_000;
const LINES_AFTER_ERROR = 5;

export interface LogRequest {
  jobId: number;
  /** The most characters to return. */
  length: number;
  /** Where to save all of it. */
  file: string | undefined;
}

/** The end of a job's log that matters. A Repair can go on without it. */
export async function readJobLog(
  repo: Repo,
  { jobId, length, file }: LogRequest,
  signal: AbortSignal,
): Promise<string> {
  try {
    const deadline = AbortSignal.any([signal, AbortSignal.timeout(DOWNLOAD_TIMEOUT)]);
    const response = await repo.client.download(`/repos/${repo.name}/actions/jobs/${jobId}/logs`, deadline);
    if (!response.ok || !response.body) return `(The log is not available: GitHub answered ${response.status}.)`;
    const end = relevantEnd(await save(response.body, file ?? "/dev/null"), length);
    return file ? `The whole log is in ${file}. It ends:\n${end}` : end;
  } catch (error) {
    signal.throwIfAborted();
    return `(The log is not available: ${messageOf(error)})`;
  }
}

function relevantEnd(log: string, length: number): string {
  const lines = log.split(/\r\n|\r|\n/).map((line) => plainText(line).replace(/^\d{4}-[\d-]+T[\d:.]+Z ?/, ""));
  const lastError = lines.findLastIndex((line) => line.startsWith("##[error]"));
  const text = (lastError < 0 ? lines : lines.slice(0, lastError + 1 + LINES_AFTER_ERROR)).join("\n").trimEnd();
  return text.length <= length ? text : `…${text.slice(1 - length).toWellFormed()}`;
}

/** Returns the tail. Logs run to hundreds of megabytes, so only that is ever held. */
async function save(body: ReadableStream<Uint8Array>, path: string): Promise<string> {
  using held = new DisposableStack();
  const file = held.adopt(openSync(path, "w", PRIVATE_FILE), closeSync);
  const chunks: Uint8Array[] = [];
  let [inChunks, total] = [0, 0];
  for await (const chunk of body) {
    if (total < MOST_SAVED_BYTES) writeSync(file, chunk.subarray(0, MOST_SAVED_BYTES - total));
    total += chunk.length;
    inChunks += chunk.length;
    chunks.push(chunk);
    while (chunks[0] && inChunks - chunks[0].length >= TAIL_BYTES) inChunks -= chunks.shift()?.length ?? 0;
  }
  const tail = Buffer.concat(chunks).subarray(-TAIL_BYTES);
  const unsaved = total - MOST_SAVED_BYTES;
  if (unsaved > tail.length) writeSync(file, `\n[thirdshift has left out ${unsaved - tail.length} bytes here]\n`);
  if (unsaved > 0) writeSync(file, tail.subarray(-unsaved));
  return new TextDecoder().decode(tail);
}
