import { messageOf, Unavailable } from "../base/errors.ts";
import { clip, oneLine } from "../base/text.ts";
import { SECOND } from "../base/time.ts";
import { readPipe } from "../proc/exec.ts";
import type { Environment } from "../proc/self.ts";
import { sweep } from "../proc/sweep.ts";
import { throwIfNotStarted } from "../sandbox/bwrap.ts";
import type { Adapter, Exit, HarnessEvent, Launch, Trouble } from "./adapter.ts";
import { JsonLines } from "./json-lines.ts";
import { Progress } from "./progress.ts";

/** How long a CLI may take to exit once it has given its result. */
const TIME_TO_EXIT = 30 * SECOND;
/** How long it may stay silent on its own retries, once it has logged why. */
const TIME_TO_RETRY = 120 * SECOND;
const STDERR_KEPT = 16 * 1024;

export interface SessionRequest {
  adapter: Adapter;
  /** The CLI, after whatever confines it. */
  command: string[];
  launch: Launch;
  prompt: string;
  /** Holds `mark`. */
  env: Environment;
  mark: string;
  silenceMs: number;
  timeLeftMs: number;
  signal: AbortSignal;
  /** Ends the launch, so that the agent can be told something. */
  interruption: Promise<void>;
  onOutput(chunk: Uint8Array): void;
  onEvent(event: HarnessEvent, progress: Progress): void;
  /** If the CLI had no time to save anything, whoever ended it. */
  onKilled(): void;
}

export type SessionEnd =
  | { how: "finished"; text: string; cutOff: boolean }
  | { how: "failed"; trouble: Trouble; conversation: string | undefined }
  /** It complained and left before its stream began. */
  | { how: "did not start"; code: number; complaint: string; programMissing: boolean }
  /** The code is null after a signal. */
  | { how: "no result"; code: number | null }
  | { how: "interrupted" }
  | { how: "silent" }
  | { how: "timed out" };

type Stop = "exited" | "interrupted" | "silent" | "timed out";

/** When the stream last said anything, and what has come on stderr since. */
interface Heard {
  at: number;
  stderrSince: string;
}

/** Launches a Harness once and watches it to its end. However that comes, none of its processes is left. */
export async function runSession(request: SessionRequest): Promise<SessionEnd> {
  const { adapter, signal } = request;
  signal.throwIfAborted();
  const child = spawn(request);
  const progress = new Progress();
  const heard: Heard = { at: performance.now(), stderrSince: "" };
  let stderr = "";

  const doom = Promise.withResolvers<Trouble>();
  const lines = new JsonLines((line) => {
    const trouble = adapter.dooms?.(line, request.launch);
    if (trouble) doom.resolve(trouble);
    for (const event of progress.take(adapter.events(line))) request.onEvent(event, progress);
  });
  // Through a pipe, so that a log that can't be written doesn't stop the agent.
  const drainOutput = readPipe(child.stdout, (chunk) => {
    const hadFailed = typeof progress.result === "object";
    request.onOutput(chunk);
    lines.push(chunk);
    // Repeating a failure is no sign of life.
    if (!(hadFailed && typeof progress.result === "object")) {
      Object.assign(heard, { at: performance.now(), stderrSince: "" });
    }
  });
  const drainErrors = readPipe(child.stderr, (chunk) => {
    const text = Buffer.from(chunk.subarray(-STDERR_KEPT)).toString();
    stderr = (stderr + text).slice(-STDERR_KEPT);
    heard.stderrSince = (heard.stderrSince + text).slice(-STDERR_KEPT);
  });

  const stop = await Promise.race([doom.promise, watch(child, request, progress, heard)]);
  // What a CLI says as it is being ended is not a result.
  const before = stop === "exited" ? undefined : { result: progress.result, stderr: heard.stderrSince };
  await sweep([request.mark]).finally(() => child.kill("SIGKILL"));
  await Promise.all([drainOutput(), drainErrors(), child.exited]);
  lines.end();
  if (wasKilled(child)) request.onKilled();
  signal.throwIfAborted();

  if (typeof stop === "object") return { how: "failed", trouble: stop, conversation: undefined };
  if (progress.named === undefined && request.launch.isConfined) throwIfNotStarted({ code: child.exitCode, stderr });
  const exit = { code: before ? null : child.exitCode, stderr: before?.stderr ?? stderr, silent: stop === "silent" };
  return endOf(adapter, stop, exit, before ? before.result : progress.result, progress);
}

/** By any signal but SIGTERM. bwrap tells of one as a shell does. */
function wasKilled({ signalCode, exitCode }: Bun.Subprocess): boolean {
  return signalCode ? signalCode !== "SIGTERM" : exitCode !== null && exitCode > 128 && exitCode !== 128 + 15;
}

function spawn({ adapter, command, launch, prompt, env }: SessionRequest): Bun.Subprocess<Blob, "pipe", "pipe"> {
  try {
    return Bun.spawn([...command, ...adapter.args(launch)], {
      cwd: launch.workspace,
      env: { ...env, ...adapter.environment?.(launch), PWD: launch.workspace },
      stdio: [new Blob([prompt]), "pipe", "pipe"],
      // Out of the terminal's reach: the driver decides what a Ctrl-C or a hang-up means.
      detached: true,
    });
  } catch (error) {
    throw new Unavailable(`${adapter.name} can't be started (${messageOf(error)}). Install it: ${adapter.install}`);
  }
}

async function watch(
  child: Bun.Subprocess,
  { adapter, silenceMs, timeLeftMs, signal, interruption }: SessionRequest,
  progress: Progress,
  heard: Heard,
): Promise<Stop> {
  const deadline = performance.now() + timeLeftMs;
  const { promise, resolve } = Promise.withResolvers<Stop>();
  const check = (): void => {
    const explained = adapter.explainExit?.({ code: null, stderr: heard.stderrSince, silent: true }, undefined);
    const patience = Math.min(silenceMs, progress.result ? TIME_TO_EXIT : explained ? TIME_TO_RETRY : Infinity);
    if (performance.now() > deadline) resolve("timed out");
    else if (!progress.busy && performance.now() - heard.at > patience) resolve("silent");
  };
  const timer = setInterval(check, Math.min(SECOND, silenceMs / 4));
  const leave = (): void => resolve("exited");
  signal.addEventListener("abort", leave);
  child.exited.then(leave);
  interruption.then(() => resolve("interrupted"));
  const stop = await promise;
  clearInterval(timer);
  signal.removeEventListener("abort", leave);
  return stop;
}

function endOf(adapter: Adapter, stop: Stop, exit: Exit, result: Progress["result"], progress: Progress): SessionEnd {
  // Success takes both the result and exit 0, unless it was thirdshift that ended a CLI hanging after its result.
  if (result === "finished" && (exit.code === 0 || (stop !== "exited" && !progress.busy))) {
    return { how: "finished", text: progress.text, cutOff: progress.cutOff };
  }
  if (stop === "timed out" || stop === "interrupted") return { how: stop };
  const failed = result === "finished" ? undefined : result;
  const found = adapter.explainExit?.(exit, failed) ?? failed;
  if (found) {
    const resetsAt = found.kind === "usage limit" ? (found.resetsAt ?? progress.resetsAt) : undefined;
    const trouble = { ...found, message: clip(oneLine(found.message), 500), resetsAt };
    return { how: "failed", trouble, conversation: progress.named };
  }
  if (stop === "silent") return { how: "silent" };
  const [{ code }, complaint] = [exit, oneLine(exit.stderr.slice(-500))];
  const didNotStart = progress.named === undefined && code !== null && code < 128 && complaint !== "";
  // 126 and 127 are the shell's codes for a missing program, such as the Node that the CLI runs on.
  return didNotStart
    ? { how: "did not start", code, complaint, programMissing: code >= 126 }
    : { how: "no result", code };
}
