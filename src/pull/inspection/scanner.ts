// Finds secrets in a stream of bytes: values that are known, and what secretlint's rules take for a credential.
import { type Secrets, SHORTEST_KNOWN_SECRET } from "../../driver/secrets.ts";

const WINDOW = 256 * 1024;
/** Longer than any secret, so that one which a window cuts is whole in the next. */
const OVERLAP = 16 * 1024;

export interface Hit {
  /** One line of it, by which to look for it elsewhere. */
  value: string;
  /** For a known secret where it is from, else the kind of credential. */
  name: string;
  isKnown: boolean;
  /** Null in a binary file. */
  line: number | null;
}

type Lint = (text: string) => Promise<{ ruleId: string; range: readonly [number, number] }[]>;

/** Takes one file after another. */
export class Scanner {
  readonly #known: [bytes: Buffer, value: string, name: string][];
  #pending: Uint8Array[] = [];
  #size = 0;
  #linesBefore = 0;
  #isBinary = false;

  private constructor(
    secrets: Secrets,
    private readonly lint: Lint,
  ) {
    const long = [...secrets].filter(([value]) => value.length >= SHORTEST_KNOWN_SECRET);
    this.#known = long.map(([value, name]) => [Buffer.from(value), value, name]);
  }

  static async for(secrets: Secrets): Promise<Scanner> {
    return new Scanner(secrets, await loadLint());
  }

  /** What there is to find so far. A hit may be given twice. */
  async take(bytes: Uint8Array, isLast: boolean): Promise<Hit[]> {
    this.#pending.push(bytes);
    this.#size += bytes.length;
    if (!isLast && this.#size < WINDOW) return [];
    const window = Buffer.concat(this.#pending);
    this.#isBinary ||= window.includes(0);
    const hits = await this.#scan(window);

    const kept = isLast ? 0 : OVERLAP;
    this.#linesBefore = isLast ? 0 : this.#linesBefore + lineEndsIn(window.subarray(0, window.length - kept));
    this.#pending = [Buffer.from(window.subarray(window.length - kept))];
    this.#size = kept;
    this.#isBinary &&= !isLast;
    return hits;
  }

  async #scan(window: Buffer): Promise<Hit[]> {
    const lineAt = (at: number): number | null =>
      this.#isBinary ? null : this.#linesBefore + lineEndsIn(window.subarray(0, at)) + 1;
    const hits = this.#known.flatMap(([bytes, value, name]): Hit[] => {
      const at = window.indexOf(bytes);
      return at < 0 ? [] : [{ value, name, isKnown: true, line: lineAt(at) }];
    });
    if (this.#isBinary) return hits;

    // One character for each byte, so that the places agree.
    for (const { ruleId, range } of await this.lint(window.toString("latin1"))) {
      const [longest = ""] = window
        .toString("utf8", ...range)
        .split(/[\r\n]/)
        .sort((a, b) => b.length - a.length);
      const isKnown = hits.some((hit) => hit.isKnown && (hit.value.includes(longest) || longest.includes(hit.value)));
      if (!isKnown)
        hits.push({ value: longest, name: ruleId.replace(/.*-rule-/, ""), isKnown, line: lineAt(range[0]) });
    }
    return hits;
  }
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
  return async (content) =>
    (await lintSource({ source: { content, filePath: "file.txt", contentType: "text" }, options })).messages;
}

function lineEndsIn(bytes: Buffer): number {
  let ends = 0;
  for (let at = bytes.indexOf(0x0a); at >= 0; at = bytes.indexOf(0x0a, at + 1)) ends++;
  return ends;
}
