import { readFileSync } from "node:fs";

export interface Subject {
  command: string[];
  env?: Record<string, string | undefined>;
  /** Runs before each round, and is not timed. */
  prepare?: () => void;
  exitCode?: number;
}

/** The median milliseconds of each subject. They take turns, so that the machine's noise falls on all alike. */
export function timeInTurn(subjects: Subject[], rounds: number): number[] {
  const times: number[][] = subjects.map(() => []);
  for (let round = -2; round < rounds; round++) {
    for (const [index, { command, env, prepare, exitCode = 0 }] of subjects.entries()) {
      prepare?.();
      const began = performance.now();
      const result = Bun.spawnSync(command, { env, cwd: "/", stdout: "ignore" });
      if (round >= 0) times[index]?.push(performance.now() - began);
      if (result.exitCode !== exitCode) throw new Error(`${command.join(" ")} failed: ${result.stderr}`);
    }
  }
  return times.map(median);
}

export async function timeOnce(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}

export function report(work: string, result: string): void {
  console.log(`| ${work} | ${result} |`);
}

export function ms(time: number): string {
  return time < 1000 ? `${time.toFixed(time < 100 ? 1 : 0)} ms` : `${(time / 1000).toFixed(2)} s`;
}

export function against(time: number, other: number): string {
  return `${(time / other).toFixed(2)}x (${ms(time)} against ${ms(other)})`;
}

/** A field of /proc/<pid>/status, such as VmRSS. */
export function megabytes(pid: number, field: string): string {
  const kilobytes = new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1];
  return `${(Number(kilobytes) / 1024).toFixed(0)} MB`;
}

export function cpuMs(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]?.split(" ") ?? [];
  return (Number(fields[11]) + Number(fields[12])) * 10;
}
