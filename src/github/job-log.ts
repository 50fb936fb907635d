import { messageOf } from "../base/errors.ts";
import { plainText } from "../base/text.ts";
import { MINUTE } from "../base/time.ts";
import type { Repo } from "./client.ts";

const DOWNLOAD_TIMEOUT = 5 * MINUTE;
/** Room for the clean-up steps that a job logs after its failure. */
const TAIL_BYTES = 512 * 1024;
const LINES_AFTER_ERROR = 5;

/** The end of a job's log that matters, in at most `length` characters. A Repair can go on without it. */
export async function readJobLog(repo: Repo, jobId: number, length: number, signal: AbortSignal): Promise<string> {
  try {
    const deadline = AbortSignal.any([signal, AbortSignal.timeout(DOWNLOAD_TIMEOUT)]);
    const response = await repo.client.download(`/repos/${repo.name}/actions/jobs/${jobId}/logs`, deadline);
    if (!response.ok || !response.body) return `(The log is not available: GitHub answered ${response.status}.)`;
    return relevantEnd(await tailOf(response.body), length);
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

/** Logs run to hundreds of megabytes, so only the last of it is ever held. */
async function tailOf(body: ReadableStream<Uint8Array>): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    chunks.push(chunk);
    while (chunks[0] && size - chunks[0].length >= TAIL_BYTES) size -= chunks.shift()?.length ?? 0;
  }
  return new TextDecoder().decode(Buffer.concat(chunks).subarray(-TAIL_BYTES));
}
