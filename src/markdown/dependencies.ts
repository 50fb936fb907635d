// The issues that a text says must come first.

import { asSeen } from "./as-seen.ts";
import { editProse } from "./code.ts";

const PHRASE =
  /^[\s*_+-]{0,12}(?:\d{1,3}[.)] +)?(?:\[[ x]\] +)?[*_]{0,3}(?:depends[ -]on|blocked[ -]by)\b[*_:]{0,5}(.*)/i;
const REFERENCE =
  /https?:\/\/[^/\s]{1,100}\/([\w.-]{1,100}\/[\w.-]{1,100})\/(?:issues|pull)\/(\d{1,10})\b|(?<![\w/.-])([\w.-]{1,100}\/[\w.-]{1,100})?#(\d{1,10})\b/g;
const LIST_ITEM = /^\s{0,8}([*+-]|\d{1,3}[.)]) /;
/** Or a line would count that only goes on to speak of another issue. */
const SENTENCE_END = /[.;](\s|$)/;

/** From each line that begins `Depends on` or `Blocked by`, and from a list right under one that names none. */
export function dependenciesIn(markdown: string): { repository: string | undefined; issue: number }[] {
  if (!/(depends[ -]on|blocked[ -]by)/i.test(markdown)) return [];
  const prose = editProse(
    asSeen(markdown.replaceAll("\r\n", "\n")),
    (words) => words,
    () => "",
  );
  const named: string[] = [];
  let isInList = false;
  for (const line of prose.split("\n").filter((one) => one.trim())) {
    const rest = PHRASE.exec(line.replace(/^#{1,6} /, ""))?.[1];
    isInList = rest === undefined ? isInList && LIST_ITEM.test(line) : rest.trim() === "";
    const words = rest ?? (isInList ? line.replace(LIST_ITEM, "") : "");
    named.push(words.split(SENTENCE_END, 1)[0] ?? "");
  }
  return [...named.join("\n").matchAll(REFERENCE)].map(([, linked, inLink, name, number]) => ({
    repository: linked ?? name,
    issue: Number(inLink ?? number),
  }));
}
