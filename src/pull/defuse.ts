// Keeps others' text from acting on GitHub.
import { oneLine, plainText } from "../base/text.ts";
import { withoutSkipMarkers } from "../github/triggers.ts";
import { editHtmlBlocks, editProse, withFenceClosed } from "../markdown/code.ts";

const WORD_JOINER = "\u2060";

const REFERENCE = String.raw`#\d|GH-\d|[\w.-]{1,100}/[\w.-]{1,100}#\d|(?:https?:|www\.)\S{1,300}/(?:issues|pull)/\d`;
/** With the punctuation that follows it. `fix(#7): …` is a title's scope, and closes nothing. */
const CLOSING_KEYWORD = new RegExp(
  String.raw`(?<![a-z])(close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?!\()([:*_]*) ?(?=[^a-z\d]{0,20}(?:${REFERENCE}))`,
  "gi",
);
/** An @mention, or a whole URL, so that an @ inside that is left alone. */
const MENTION = /(?<=^|[\s(<])https?:\/\/[a-z\d-]+\.[a-z\d.-]+\/[\w./@:%#?=&~+-]*|(?<![a-z\d])@(?!\u2060)/gi;
/** Of a comment that is left open, or would pass for one of thirdshift's own. A template's comments stay. */
const BAD_OPENING = /<!--(?!(?!\s*thirdshift)(?:(?!<!--)[\s\S])*?-->)/gi;

/** It can't close an issue, ping anyone or swallow what follows it. Code does none of that, and is left alone. */
export function defuse(markdown: string): string {
  const text = withFenceClosed(plainText(markdown).trim());
  // The end of a comment counts only inside the block that opened it.
  const defused = editProse(editHtmlBlocks(text, withoutBadOpenings), defuseProse);
  // A comment that has become text may have had backticks in it.
  return defused === text ? text : withFenceClosed(editProse(defused, defuseProse));
}

/** Nor can a comment give a bot an order, which some take even from code. */
export function defuseComment(markdown: string): string {
  return defuse(markdown).replace(/^(\s{0,8})\/(?=[a-z][\w-]*(\s|$))/gim, `$1${WORD_JOINER}/`);
}

/** A title pings nobody, but a merge makes it a commit message. */
export function defuseTitle(title: string): string {
  return defuseMessage(oneLine(title));
}

/** In a commit message, backticks protect nothing. */
export function defuseMessage(message: string): string {
  return withoutSkipMarkers(message).replace(CLOSING_KEYWORD, "$1$2 issue ");
}

function defuseProse(prose: string): string {
  return withoutBadOpenings(prose)
    .replace(/&(?=#x?[\da-f]+;|commat;|num;)/gi, "&amp;")
    .replace(MENTION, (found) => (found === "@" ? `@${WORD_JOINER}` : found))
    .replace(CLOSING_KEYWORD, "$1$2 issue ");
}

function withoutBadOpenings(text: string): string {
  return text.replace(BAD_OPENING, "&lt;!--");
}
