// Tells the code in a Markdown text from the rest.
import type { Tree } from "@lezer/common";
import { type MarkdownConfig, parser, Table } from "@lezer/markdown";

const FOOTNOTE_START = /^\[\^[^\]\s]+\]:/;

/** GitHub's own addition. Its indented paragraphs would otherwise pass for code. */
const Footnote: MarkdownConfig = {
  defineNodes: [{ name: "Footnote", block: true }],
  parseBlock: [
    {
      name: "Footnote",
      before: "LinkReference",
      endLeaf: (_context, line) => FOOTNOTE_START.test(line.text.slice(line.pos)),
      parse(context, line) {
        if (!FOOTNOTE_START.test(line.text.slice(line.pos))) return false;
        const from = context.lineStart + line.pos;
        let to = context.lineStart + line.text.length;
        for (let isAfterGap = false; context.nextLine(); isAfterGap = !line.text.trim()) {
          if (!line.text.trim()) continue;
          if (line.indent < 4 && (isAfterGap || /^\s*([[#>`~<*+-]|\d+\.)/.test(line.text))) break;
          to = context.lineStart + line.text.length;
        }
        context.addElement(context.elt("Footnote", from, to));
        return true;
      },
    },
  ],
};

/** Emphasis and line breaks neither hide nor protect anything, and are the slow parts. */
const GITHUB = parser.configure([Table, Footnote, { remove: ["Emphasis", "HardBreak"] }]);

const CODE = ["InlineCode", "FencedCode", "CodeBlock"];
const HTML_BLOCKS = ["HTMLBlock", "CommentBlock", "ProcessingInstructionBlock"];

type Edit = (text: string) => string;

const unchanged: Edit = (text) => text;

export function parse(markdown: string): Tree {
  return GITHUB.parse(markdown);
}

/** Edits what lies between the pieces of code, and leaves those alone unless there is an edit for them too. */
export function editProse(markdown: string, prose: Edit, code: Edit = unchanged): string {
  return editParts(markdown, CODE, code, prose);
}

export function editHtmlBlocks(markdown: string, edit: Edit): string {
  return editParts(markdown, HTML_BLOCKS, edit, unchanged);
}

function editParts(markdown: string, kinds: string[], part: Edit, between: Edit): string {
  let [edited, at] = ["", 0];
  parse(markdown).iterate({
    enter({ name, from, to }) {
      if (!kinds.includes(name)) return true;
      edited += between(markdown.slice(at, from)) + part(markdown.slice(from, to));
      at = to;
      return false;
    },
  });
  return edited + between(markdown.slice(at));
}

/** A fence that is left open would turn the next text's code into prose, and its prose into code. */
export function withFenceClosed(markdown: string): string {
  const last = parse(markdown).topNode.lastChild;
  const [opening, closing] = last?.name === "FencedCode" ? last.getChildren("CodeMark") : [];
  return opening && !closing ? `${markdown}\n${markdown.slice(opening.from, opening.to)}` : markdown;
}
