// Finds secrets in a stream of bytes: values that are known, and what secretlint's rules take for a credential.

import { basename, extname } from "node:path";
import { redact } from "../../base/redact.ts";
import { attachedSecrets } from "../../driver/attached-secrets.ts";
import { findTraced, isKnownSecret } from "../../driver/secrets.ts";
import type { SecretTrace } from "../../ledger/schema.ts";
import type { Delivery } from "../delivery.ts";
import { readingsOf } from "./encodings.ts";

const WINDOW = 256 * 1024;
/** Longer than any secret, so that one which a window cuts is whole in the next. */
const OVERLAP = 16 * 1024;

export interface Hit {
  /** Its lines, by which to look for it elsewhere. They hold no NUL, which git can't look for. */
  parts: string[];
  /** Only for a known secret: its own text. Its parts may be encoded. */
  value?: string;
  /** For a known secret where it is from, else the kind of credential. */
  name: string;
  /** Null in a binary file. */
  line: number | null;
}

type Lint = (text: string, path: string) => Promise<{ ruleId: string; range: readonly [number, number] }[]>;

/** For others' words and output, on their way into a record or onto GitHub. */
export async function withoutCredentials(delivery: Pick<Delivery, "driver" | "ledger">, text: string): Promise<string> {
  const withoutKnown = delivery.driver.log.redact(text);
  const hits = await (await Scanner.for(delivery)).take(Buffer.from(withoutKnown), true);
  return hits.flatMap(({ parts }) => parts).reduce(redact, withoutKnown);
}

/** Takes one file after another. */
export class Scanner {
  #pending: Uint8Array[] = [];
  #size = 0;
  #linesBefore = 0;
  #isBinary = false;

  private constructor(
    private readonly known: { name: string; length: number; findIn(bytes: Buffer): number }[],
    private readonly lint: Lint,
  ) {}

  static async for({ driver, ledger }: Pick<Delivery, "driver" | "ledger">): Promise<Scanner> {
    const held = [...driver.secrets].filter(([value]) => isKnownSecret(value));
    const isHeld = (trace: SecretTrace): boolean => held.some(([value]) => findTraced(Buffer.from(value), trace) >= 0);
    const known = [
      ...held.map(([value, name]) => ({
        name,
        length: Buffer.byteLength(value),
        findIn: (bytes: Buffer) => bytes.indexOf(value),
      })),
      ...[...ledger.secrets, ...attachedSecrets(ledger)]
        .filter((trace) => !isHeld(trace))
        .map((trace) => ({ ...trace, findIn: (bytes: Buffer) => findTraced(bytes, trace) })),
    ];
    return new Scanner(known, await loadLint());
  }

  /** What there is to find so far. A hit may be given twice. Some rules go by the file's `path`. */
  async take(bytes: Uint8Array, isLast: boolean, path = "text"): Promise<Hit[]> {
    this.#pending.push(bytes);
    this.#size += bytes.length;
    if (!isLast && this.#size < WINDOW) return [];
    const window = Buffer.concat(this.#pending);
    this.#isBinary ||= window.includes(0);
    const hits = await this.#scan(window, path);

    const kept = isLast ? 0 : OVERLAP;
    this.#linesBefore = isLast ? 0 : this.#linesBefore + lineEndsIn(window.subarray(0, window.length - kept));
    this.#pending = [Buffer.from(window.subarray(window.length - kept))];
    this.#size = kept;
    this.#isBinary &&= !isLast;
    return hits;
  }

  async #scan(window: Buffer, path: string): Promise<Hit[]> {
    const lineAt = (at: number): number | null =>
      this.#isBinary ? null : this.#linesBefore + lineEndsIn(window.subarray(0, at)) + 1;
    const known = readingsOf(window).flatMap(({ bytes, placeOf }) =>
      this.known.flatMap(({ name, length, findIn }): Hit[] => {
        const at = findIn(bytes);
        if (at < 0) return [];
        const [from, to] = placeOf(at, at + length);
        const parts = window.toString("utf8", from, to).split(/\s*[\n\0]\s*/);
        return [{ parts, value: bytes.toString("utf8", at, at + length), name, line: lineAt(from) }];
      }),
    );

    // One character for each byte, so that the places agree.
    const likely = (await this.lint(window.toString("latin1"), path)).map(({ ruleId, range }): Hit => {
      const parts = window
        .toString("utf8", ...range)
        .split(/[\r\n\0]|\\n/)
        .map((part) => part.trim());
      return { parts: parts.filter(Boolean), name: ruleId.replace(/.*-rule-/, ""), line: lineAt(range[0]) };
    });
    return [...known, ...likely.filter((hit) => !known.some((other) => overlap(hit, other)))];
  }
}

function overlap({ parts }: Hit, { value }: Hit): boolean {
  return value !== undefined && parts.some((part) => part.includes(value) || value.includes(part));
}

async function loadLint(): Promise<Lint> {
  const [{ lintSource }, { rules }, { secretLintProfiler }] = await Promise.all([
    import("@secretlint/core"),
    import("@secretlint/secretlint-rule-preset-recommend"),
    import("@secretlint/profiler"),
  ]);
  // It would keep a mark for each rule and file.
  secretLintProfiler.setEnabled(false);
  // That rule lets a comment in the file turn the others off.
  const wanted = rules.filter(({ meta }) => !meta.id.endsWith("filter-comments"));
  const options = { config: { rules: wanted.map((rule) => ({ id: rule.meta.id, rule })) }, noPhysicFilePath: true };
  return async (content, path) => {
    // The rule for that extension would read the file from the disk.
    const filePath = basename(path).replace(/\.p12$/, "");
    const source = { content, filePath, ext: extname(filePath), contentType: "text" } as const;
    return (await lintSource({ source, options })).messages;
  };
}

function lineEndsIn(bytes: Buffer): number {
  let ends = 0;
  for (let at = bytes.indexOf(0x0a); at >= 0; at = bytes.indexOf(0x0a, at + 1)) ends++;
  return ends;
}
