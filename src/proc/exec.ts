import { messageOf } from "../base/errors.ts";
import { within } from "../base/wait.ts";
import type { Environment } from "./self.ts";
import { signal as sendSignal } from "./sweep.ts";

export interface ExecOptions {
  cwd?: string;
  env?: Environment;
  input?: string;
  timeout?: number;
  signal?: AbortSignal;
  /** Keeps only the end of stdout too, for a program that may print without end. */
  onlyEnd?: boolean;
}

export interface ExecResult {
  /** 127 if the program could not be started; null if a signal or the time limit ended it. */
  code: number | null;
  stdout: string;
  stderr: string;
  timedOut?: boolean;
}

/** Output still in the pipe at exit arrives at once. What takes longer comes from a child that kept the pipe. */
const DRAIN_TIME = 1000;
const END_KEPT = 256 * 1024;

/** Runs a helper program to its end, away from the terminal, so that it can neither prompt nor catch a Ctrl-C. */
export async function exec(command: string[], options: ExecOptions = {}): Promise<ExecResult> {
  const { cwd, env = process.env, input, timeout, signal, onlyEnd } = options;
  signal?.throwIfAborted();
  let child: Bun.Subprocess<"ignore" | Blob, "pipe", "pipe">;
  try {
    const stdin = input === undefined ? "ignore" : new Blob([input]);
    child = Bun.spawn(command, { cwd, env, signal, stdio: [stdin, "pipe", "pipe"], detached: true });
  } catch (error) {
    return { code: 127, stdout: "", stderr: messageOf(error) };
  }
  const [stdout, stderr] = [collect(child.stdout, onlyEnd ? END_KEPT : Infinity), collect(child.stderr, END_KEPT)];
  const timedOut = timeout !== undefined && (await within(timeout, child.exited)) === undefined;
  if (timedOut) sendSignal(-child.pid, "SIGKILL");
  await child.exited;
  signal?.throwIfAborted();
  const [out, err] = await Promise.all([stdout(), stderr()]);
  return { code: child.exitCode, stdout: out, stderr: err, timedOut };
}

/** Starts reading a pipe. Call the result once the writer has exited: it takes what is left and lets go. */
export function readPipe(pipe: ReadableStream<Uint8Array>, onChunk: (chunk: Uint8Array) => void): () => Promise<void> {
  const reader = pipe.getReader();
  const reading = (async () => {
    for (let read = await reader.read(); !read.done; read = await reader.read()) onChunk(read.value);
  })();
  return async () => {
    await within(DRAIN_TIME, reading);
    await reader.cancel();
  };
}

function collect(pipe: ReadableStream<Uint8Array>, kept: number): () => Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  const drain = readPipe(pipe, (chunk) => {
    size += chunk.length;
    chunks.push(chunk);
    while (chunks[0] && size - chunks[0].length >= kept) size -= chunks.shift()?.length ?? 0;
  });
  return () => drain().then(() => Buffer.concat(chunks).toString());
}
