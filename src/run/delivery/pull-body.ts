import { plainText } from "../../base/text.ts";
import type { RunRecord } from "../state.ts";

const BEGIN = "<!-- thirdshift: begin -->";
const END = "<!-- thirdshift: end -->";
const WORD_JOINER = "\u2060";
/** GitHub refuses a body of more than 65,536 characters. */
const LONGEST_SUMMARY = 40_000;

const CLOSING_KEYWORD =
  /(?<![a-z])(close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?=[^a-z\d]{0,20}(?:#\d|GH-\d|https?:|www\.|[\w.-]{1,100}\/[\w.-]{1,100}[#/]))/gi;

/** The pull request's body. Only thirdshift's own part is replaced: what people wrote around it stays. */
export function pullBody(record: RunRecord, existing = ""): string {
  const agent = [
    `Harness: ${record.harness}`,
    `Model: ${record.model ?? "default"}`,
    `Effort: ${record.effort ?? "default"}`,
  ].join(" · ");
  // The closing line comes first, where a code fence that the summary leaves open can't swallow it.
  const parts = [
    `Closes #${record.issue.number}`,
    defuse(record.driver.summary).slice(0, LONGEST_SUMMARY).toWellFormed(),
    `<sub>Made with thirdshift. ${defuse(agent)}</sub>`,
  ];
  const own = [BEGIN, ...parts.filter(Boolean), END].join("\n\n");

  const [begin, end] = [existing.indexOf(BEGIN), existing.lastIndexOf(END)];
  if (begin >= 0 && end > begin) return existing.slice(0, begin) + own + existing.slice(end + END.length);
  return existing.trim() ? `${existing.trimEnd()}\n\n${own}` : own;
}

/** Keeps others' text from acting on GitHub: it can't close an issue, ping anyone or hide what follows it. */
export function defuse(text: string): string {
  return plainText(text)
    .trim()
    .replace(/&(?=#x?[\da-f]+;|commat;|num;)/gi, "&amp;")
    .replaceAll("<!--", "&lt;!--")
    .replace(/(?<![a-z\d])@/gi, `@${WORD_JOINER}`)
    .replace(CLOSING_KEYWORD, "$1 issue");
}
