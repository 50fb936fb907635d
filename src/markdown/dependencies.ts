// The issues that a text says must come first.

import { asSeen } from "./as-seen.ts";
import { editProse } from "./code.ts";

const PHRASE = "(?:depends[ -](?:up)?on|dependent on|blocked[ -](?:by|on))(?![a-z])";
const ADDRESS = String.raw`https?://[^/\s]{1,100}/([\w.-]{1,100}/[\w.-]{1,100})/(?:issues|pull)/(\d{1,10})\b`;
const SHORT_FORM = String.raw`(?:(?<![\w/.-])|(?<=#\d{1,10}/))(?:([\w.-]{1,100}/[\w.-]{1,100})?#|GH-)(\d{1,10})\b`;
const REFERENCE = `(?:${ADDRESS}|${SHORT_FORM})`;
/** Emphasis, bullets, emoji and the like. A quotation is somebody else's word. */
const MARKS = String.raw`[^\p{L}\p{N}>]{0,12}`;

/** Whatever follows counts. */
const OPENING = new RegExp(String.raw`^${MARKS}(?:\d{1,3}[.)] )?${MARKS}(?:x\])?${MARKS}${PHRASE}(.*)`, "iu");
/** Running text also says what depends on the weather, so there an issue must come next. */
const IN_TEXT = new RegExp(`^${MARKS}(?:this (?:\\w+ )?)?(?:is )?(?:also )?${PHRASE}${MARKS}?(${REFERENCE}.*)`, "iu");
const BEGINS_WITH_ISSUE = new RegExp(String.raw`^[\s*_]{0,12}${REFERENCE}`, "i");
const LINK = new RegExp(String.raw`\[[^\]\n]{0,300}\]\((${ADDRESS})[^)\s]{0,100}\)`, "g");
const STRUCK_OUT = /~~[^~\n]{1,500}~~/g;
const LIST_ITEM = /^\s{0,8}([*+-]|\d{1,3}[.)]) /;
/** Or a line would count that only goes on to speak of another issue. */
const SENTENCE_END = /(?<!\b[a-z]\.[a-z]|^\s{0,8}\d{1,3})\.\s|;\s(?!(?:and )?\S{0,200}[#/]\d)/i;
const OTHER_RELATION = /(?:^|[,(|—–-]|\b(?:and|but))[\s*_]{0,5}(?:(?:un)?block(?:s|ing)|relate[sd])\b.*/i;
const GOES_ON = /(?:[,:]|\band)[\s*_]{0,5}$|^[\s*_]*$/;

/** From each line or sentence that begins `Depends on` or `Blocked by`, and from the lines that such a one leads into. */
export function dependenciesIn(markdown: string): { repository: string | undefined; issue: number }[] {
  if (!new RegExp(PHRASE, "i").test(markdown)) return [];
  const prose = editProse(
    asSeen(markdown.replaceAll("\r\n", "\n")),
    (words) => words,
    () => "",
  );
  const lines = prose
    .replace(STRUCK_OUT, "")
    .replace(LINK, "$1")
    .split("\n")
    .filter((line) => line.trim() && !/^\s*>/.test(line));

  const named: string[] = [];
  for (let at = 0; at < lines.length; at++) {
    const clauses = clausesIn(lines[at] ?? "");
    const entries = clauses.some((clause) => GOES_ON.test(clause)) ? entriesBelow(lines, at) : [];
    named.push(...clauses, ...entries.flatMap(clausesOfEntry));
    at += entries.length;
  }
  const words = named.map((one) => one.replace(OTHER_RELATION, "")).join("\n");
  return [...words.matchAll(new RegExp(REFERENCE, "gi"))].map(([, linked, inLink, name, number]) => ({
    repository: linked ?? name,
    issue: Number(inLink ?? number),
  }));
}

/** What follows the phrase in each sentence that has it. */
function clausesIn(line: string): string[] {
  return line
    .split(SENTENCE_END)
    .flatMap(
      (sentence, at) => (at === 0 ? OPENING.exec(sentence)?.[1] : undefined) ?? IN_TEXT.exec(sentence)?.[1] ?? [],
    );
}

function clausesOfEntry(line: string): string[] {
  const clauses = clausesIn(line);
  return clauses.length > 0 ? clauses : line.replace(LIST_ITEM, "").split(SENTENCE_END, 1);
}

/** The list below a line, or else the lines that begin with an issue, as an issue form puts them under its heading. */
function entriesBelow(lines: string[], at: number): string[] {
  const [lead = "", first = ""] = [lines[at], lines[at + 1]];
  const isEntry = (line: string): boolean => {
    if (!LIST_ITEM.test(first)) return BEGINS_WITH_ISSUE.test(line);
    if (line.search(/\S/) > lead.search(/\S/)) return true;
    // In the lead's own list, the next item is about something else.
    return LIST_ITEM.test(line) && (!LIST_ITEM.test(lead) || BEGINS_WITH_ISSUE.test(line.replace(LIST_ITEM, "")));
  };
  let to = at + 1;
  while (to < lines.length && isEntry(lines[to] ?? "")) to++;
  return lines.slice(at + 1, to);
}
