import { sleep } from "../base/wait.ts";
import { type Screen, stdoutScreen } from "./terminal.ts";

const ENTER = "\x1b[?1049h\x1b[?25l";
const LEAVE = "\x1b[?25h\x1b[?1049l";

/** What was last found, ready to be laid out for a screen of any size. */
export type View = (screen: Screen) => string[];

/** Looks again and again until a signal comes. On a terminal it redraws in place; in a pipe it prints each look. */
export async function watch(look: () => Promise<View>, intervalMs: number, inPlace: boolean): Promise<never> {
  let view = await look();
  const draw = (): void => void process.stdout.write(inPlace ? frame(view) : `${view(stdoutScreen()).join("\n")}\n`);
  if (inPlace) {
    process.stdout.write(ENTER);
    process.stdout.on("resize", draw);
    process.on("exit", () => process.stdout.write(LEAVE));
  }
  process.stdout.on("error", () => process.exit(0));
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(0));
  for (;;) {
    draw();
    await sleep(intervalMs);
    view = await look();
  }
}

/** Each line is written over the last frame's, with no clearing first, so nothing flickers. */
function frame(view: View): string {
  const height = Math.max(process.stdout.rows || 24, 2);
  const lines = view(stdoutScreen());
  const shown =
    lines.length < height ? lines : [...lines.slice(0, height - 2), `… ${lines.length - height + 2} more lines`];
  return `\x1b[H${shown.map((line) => `\x1b[2K${line}\r\n`).join("")}\x1b[J`;
}
