import type { Environment } from "./self.ts";

/** Leaves the alternate screen, and turns off what a full-screen program that was killed may have left on. */
const RESET = "\x1b[?1049l\x1b[?25h\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1004l\x1b[?2004l\x1b[<u\x1b[0m";

/** Runs a program on a pty of its own, joined to this process's terminal, until it exits or `ended` settles. */
export async function runOnPty(
  command: string[],
  { cwd, env, ended }: { cwd: string; env: Environment; ended: Promise<unknown> },
): Promise<void> {
  const { stdin, stdout } = process;
  const size = (): { cols: number; rows: number } => ({ cols: stdout.columns || 80, rows: stdout.rows || 24 });
  const child = Bun.spawn(command, {
    cwd,
    env,
    terminal: { ...size(), data: (_pty, bytes) => void stdout.write(bytes) },
  });
  const type = (bytes: Buffer): void => void child.terminal?.write(bytes);
  const resize = (): void => child.terminal?.resize(size().cols, size().rows);
  stdin.setRawMode(true).on("data", type).resume();
  stdout.on("resize", resize);

  await Promise.race([child.exited, ended]);
  stdout.off("resize", resize).write(RESET);
  stdin.off("data", type).pause().setRawMode(false);
  child.unref();
  child.terminal?.unref();
}
