const CONTROLS = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

/** Others' text as one line that cannot move the cursor, retitle the window or reorder what is shown. */
export function oneLine(text: string): string {
  return Bun.stripANSI(text).replace(CONTROLS, " ").replace(/ {2,}/g, " ").trim();
}

/** The same for text whose lines and indentation matter. */
export function plainText(text: string): string {
  return Bun.stripANSI(text).replace(CONTROLS, (char) => (char === "\n" || char === "\t" ? char : ""));
}

/** JSON that is as safe in a terminal: `JSON.stringify` escapes only the ASCII controls. */
export function safeJson(value: unknown): string {
  return JSON.stringify(value).replace(CONTROLS, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).toWellFormed()}…`;
}

/** For a text whose end matters as much as its start. */
export function clipMiddle(text: string, length: number): string {
  const half = Math.floor((length - 3) / 2);
  return text.length <= length ? text : `${text.slice(0, half)}\n…\n${text.slice(-half)}`.toWellFormed();
}

export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

/** Names for a sentence, of a bounded length however many there are. */
export function someOf(names: string[], most = 8): string {
  const rest = names.length > most ? ` and ${names.length - most} more` : "";
  return names.slice(0, most).join(", ") + rest;
}

export function shellQuote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** In any letter case. Names hold slashes and brackets, so only `*` and `?` are special. */
export function isNamedBy(patterns: string[], name: string): boolean {
  const sourceOf = (pattern: string): string =>
    RegExp.escape(pattern.trim()).replaceAll("\\*", ".*").replaceAll("\\?", ".");
  return patterns.some((pattern) => new RegExp(`^${sourceOf(pattern)}$`, "is").test(name));
}

/** As much of a program's output as is worth a record's room: its last lines. */
export function shownEndOf(output: string | undefined): string | undefined {
  const lines = plainText(output?.slice(-4000).replaceAll("\r", "\n") ?? "")
    .toWellFormed()
    .split("\n");
  return (
    lines
      .filter((line) => line.trim())
      .slice(-40)
      .join("\n") || undefined
  );
}
