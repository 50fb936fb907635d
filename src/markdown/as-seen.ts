// A writer vouches for an issue as its page shows it. What only the source holds could say anything to an agent.
import type { SyntaxNode } from "@lezer/common";
import { editProse, parse } from "./code.ts";
import { shownOfHtml } from "./html.ts";

const INVISIBLES = /\p{Default_Ignorable_Code_Point}+/gu;
/** Emoji and some scripts need one or two of these after a letter. */
const JOINERS = /^(\u200c|\u200d|\ufe0e|\ufe0f){1,2}$/;
/** Those that reorder text, and a copy of ASCII that is never drawn. */
const MISLEADING = /[\p{Bidi_Control}\u{e0000}-\u{e0fff}]/u;

const HTML = ["Comment", "CommentBlock", "ProcessingInstruction", "ProcessingInstructionBlock", "HTMLTag", "HTMLBlock"];

/** A part of the source, and what is shown in its place. */
interface Replacement {
  from: number;
  to: number;
  shown: string;
}

/** The Markdown without what its page doesn't show. All the rest stays as it was typed. */
export function asSeen(markdown: string): string {
  let [seen, at] = ["", 0];
  for (const { from, to, shown } of new Page(markdown).replacements()) {
    if (to <= at) continue;
    seen += from < at ? "" : markdown.slice(at, from) + shown;
    at = to;
  }
  seen += markdown.slice(at);
  if (seen.search(INVISIBLES) < 0 && !seen.includes("&#")) return seen;
  // A lone one in code may be the very thing that the issue is about.
  const inCode = (run: string): string => (run.length <= 2 && !MISLEADING.test(run) ? run : "");
  return editProse(seen, withoutInvisibles, (code) => code.replace(INVISIBLES, inCode));
}

export function withoutInvisibles(text: string): string {
  const isJoining = (run: string, at: number, whole: string): boolean =>
    JOINERS.test(run) && whole.charCodeAt(at - 1) > 0x7f;
  return text
    .replace(/&#(x[\da-f]{1,6}|\d{1,7});/gi, (entity, code) => (isInvisible(Number(`0${code}`)) ? "" : entity))
    .replace(INVISIBLES, (run, at, whole) => (isJoining(run, at, whole) ? run : ""));
}

function isInvisible(code: number): boolean {
  return code <= 0x10ffff && String.fromCodePoint(code).search(INVISIBLES) === 0;
}

class Page {
  readonly #nodes: SyntaxNode[] = [];
  /** The address of each label that links can refer to. */
  readonly #definitions = new Map<string, string>();
  readonly #referredTo: Set<string>;

  constructor(private readonly source: string) {
    parse(source).iterate({ enter: ({ node }) => void this.#nodes.push(node) });
    this.#referredTo = new Set(
      this.#nodes.filter(({ name }) => name === "Link").map((link) => labelOf(this.#text(link))),
    );
    for (const node of this.#nodes.filter(({ name }) => name === "LinkReference")) {
      this.#definitions.getOrInsert(labelOf(this.#text(node.getChild("LinkLabel"))), this.#text(node.getChild("URL")));
    }
  }

  /** In order. One may lie inside the one before. */
  replacements(): Replacement[] {
    const all = this.#nodes.flatMap((node) => this.#replace(node));
    return all.sort((a, b) => a.from - b.from || b.to - a.to);
  }

  #replace(node: SyntaxNode): Replacement[] {
    const { name, from, to } = node;
    if (HTML.includes(name)) return [this.#html(node)];
    if (name === "Link" || name === "Image") return this.#link(node);
    if (name === "Table") return this.#extraCells(node);
    if (name === "CodeInfo") return [{ from, to, shown: /^[\w+#.-]{0,20}/.exec(this.#text(node))?.[0] ?? "" }];
    if (name === "Footnote") return [this.#footnote(node)];
    return name === "LinkReference" ? [{ from, to, shown: "" }] : [];
  }

  /** It is shown only if the text refers to it. */
  #footnote({ from, to }: SyntaxNode): Replacement {
    const [, label = "", content = ""] = /^(.*?\]):(.*)/s.exec(this.source.slice(from, to)) ?? [];
    if (!this.#referredTo.has(labelOf(label))) return { from, to, shown: "" };
    return { from, to, shown: `${label}: ${asSeen(content.replace(/^ +/gm, "").replaceAll("[^", "["))}` };
  }

  #html(node: SyntaxNode): Replacement {
    const { from, to, parent, name } = node;
    const { shown, hidesUntil } = shownOfHtml(this.#text(node));
    if (!hidesUntil) return { from, to, shown };
    if (hidesUntil === "the end") return { from, to: this.source.length, shown };
    // One that is never closed, as where a sentence only names the tag, ends with its paragraph.
    const closing = this.source.toLowerCase().indexOf(hidesUntil, to);
    return { from, to: closing >= 0 ? closing : name === "HTMLTag" && parent ? parent.to : to, shown };
  }

  /** Its text and its address, but neither a title, a label nor the words that stand in for an image. */
  #link(node: SyntaxNode): Replacement[] {
    const [opening, closing, parenthesis] = node.getChildren("LinkMark");
    if (!opening || !closing) return [];
    const words = this.source.slice(opening.to, closing.from);
    const label = labelOf(this.#text(node.getChild("LinkLabel"))) || labelOf(words);
    const address = parenthesis ? this.#text(node.getChild("URL")) : this.#definitions.get(label);
    if (address === undefined) return [];
    const { from, to } = node;
    if (node.name === "Image") return [{ from, to, shown: `![](${address})` }];
    return [words.trim() ? { from: closing.to, to, shown: `(${address})` } : { from, to, shown: "" }];
  }

  /** Those beyond the table's last column. */
  #extraCells(table: SyntaxNode): Replacement[] {
    const columns = this.#text(table.getChild("TableDelimiter")).match(/-+/g)?.length ?? 0;
    return table.getChildren("TableRow").flatMap((row) => {
      const last = row.getChildren("TableDelimiter").filter(({ from }) => from > row.from)[columns - 1];
      return last && last.to < row.to ? { from: last.to, to: row.to, shown: "" } : [];
    });
  }

  #text(node: SyntaxNode | null | undefined): string {
    return node ? this.source.slice(node.from, node.to) : "";
  }
}

function labelOf(text: string): string {
  return text
    .replace(/^\[|\]$/g, "")
    .trim()
    .replace(/\s+/g, " ")
    .toLowerCase();
}
