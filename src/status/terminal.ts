import { isatty } from "node:tty";

export type Colour = "bold" | "dim" | "red" | "green" | "yellow";

/** What the output goes to. In a pipe there is no width, so nothing is cut, and no colour. */
export interface Screen {
  width: number | undefined;
  isColoured: boolean;
  paint(colour: Colour | undefined, text: string): string;
}

const CODES: Record<Colour, number> = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 };

export function stdoutScreen(): Screen {
  // Touching process.stdout costs more than all the rest of `status`, so a pipe is told without it.
  if (!isatty(1)) return { width: undefined, isColoured: false, paint: (_colour, text) => text };
  const isColoured = !process.env.NO_COLOR && process.env.TERM !== "dumb";
  return {
    width: process.stdout.columns || 80,
    isColoured,
    paint: (colour, text) => (isColoured && colour && text ? `\x1b[${CODES[colour]}m${text}\x1b[0m` : text),
  };
}

/** Widths are in terminal cells, of which CJK and emoji take two. */
export function cut(text: string, width: number | undefined): string {
  return width === undefined || Bun.stringWidth(text) <= width ? text : Bun.sliceAnsi(text, 0, width, "…");
}

/** For an issue's label, whose number matters most. */
export function cutStart(text: string, width: number | undefined): string {
  return width === undefined || Bun.stringWidth(text) <= width ? text : `…${Bun.sliceAnsi(text, 1 - width)}`;
}

export function pad(text: string, width: number): string {
  return text + " ".repeat(Math.max(0, width - Bun.stringWidth(text)));
}

export function widest(texts: string[]): number {
  return texts.reduce((most, text) => Math.max(most, Bun.stringWidth(text)), 0);
}

/** For sentences, which lose too much when cut. Lines after the first are indented. */
export function wrap(text: string, width: number | undefined, indent = 0): string {
  if (width === undefined) return text;
  return Bun.wrapAnsi(text, Math.max(width - indent, 10), { hard: true }).replaceAll("\n", `\n${" ".repeat(indent)}`);
}
