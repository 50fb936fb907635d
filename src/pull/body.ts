import { clip } from "../base/text.ts";
import { sameName } from "../github/issue-ref.ts";
import type { Passage } from "../ledger/schema.ts";
import { editProse } from "../markdown/code.ts";
import { defuse } from "./defuse.ts";

const BEGIN = "<!-- thirdshift: begin -->";
const END = "<!-- thirdshift: end -->";
/** GitHub refuses a body of more than 65,536 characters. */
const LONGEST_PASSAGE = 30_000;
const LONGEST_DESCRIPTION = 50_000;

export interface Description {
  issue: number;
  /** True if merging it resolves the issue. */
  isWhole: boolean;
  passages: Passage[];
  /** The Harness, Model and Effort. */
  agent: string;
}

/** thirdshift's own part of the body. */
export function sectionFor(description: Description): string {
  const whole = description.passages
    .map((passage) => textOf(passage, description))
    .filter(Boolean)
    .join("\n\n");
  // A cut may turn code into prose.
  const passages = whole.length > LONGEST_DESCRIPTION ? defuse(clip(whole, LONGEST_DESCRIPTION)) : whole;
  const credit = `<sub>Made with thirdshift. ${defuse(description.agent)}</sub>`;
  return [BEGIN, referenceTo(description), passages, credit, END].filter(Boolean).join("\n\n");
}

/** A pull request's body, and the section as thirdshift last wrote it. Whatever differs from that is a person's. */
export interface Written {
  body: string;
  posted: string | null;
}

export function withDescription(description: Description, { body, posted }: Written): Written {
  const [begin, end] = [body.indexOf(BEGIN), body.lastIndexOf(END)];
  const section = begin >= 0 && end > begin ? body.slice(begin, end + END.length) : null;
  const own = sectionFor(description);
  if (section === null && posted === null) return { body: joined(body, own), posted: own };
  // A browser saves a body with other line ends.
  if ([posted, own].includes(section?.replaceAll("\r\n", "\n") ?? "")) {
    return { body: body.slice(0, begin) + own + body.slice(end + END.length), posted: own };
  }

  // A person has edited the section, so it is only added to.
  const news = description.passages
    .filter((passage) => !passage.posted)
    .map((passage) => textOf(passage, description))
    .filter((text) => !body.replaceAll("\r\n", "\n").includes(text));
  const kept = withReference(description, { body, posted });
  if (news.length === 0) return kept;
  const at = section === null ? kept.body.length : kept.body.lastIndexOf(END);
  return { ...kept, body: joined(kept.body.slice(0, at), ...news, kept.body.slice(at)) };
}

/** Whether the body says so. To comment the line out, strike it through or quote it as code is to take it out. */
export function closesIssue(body: string, repository: string, issue: number): boolean {
  const said = editProse(
    body,
    (prose) => prose.replace(/<!--.*?-->|~~[^~\n]+~~/gs, "…"),
    () => "…",
  );
  return closedIssues(said, repository).includes(`#${issue}`);
}

/** Those that a body or a commit message closes: `#7` in this repository, else `owner/repo#7`. */
export function closedIssues(text: string, repository: string): string[] {
  const references = text.matchAll(
    /\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s{1,20}(?:GH-|([\w.-]+\/[\w.-]+)?#|https?:\/\/[^/\s]+\/([\w.-]+\/[\w.-]+)\/issues\/)(\d+)\b/gi,
  );
  return [...references].map(([, named, linked, number]) => {
    const name = named ?? linked ?? repository;
    return `${sameName(name, repository) ? "" : name}#${Number(number)}`;
  });
}

function referenceTo({ issue, isWhole }: Pick<Description, "issue" | "isWhole">): string {
  return `${isWhole ? "Closes" : "Part of"} #${issue}`;
}

/** Changes thirdshift's own reference if the work has become whole or partial. One that a person changed stays. */
function withReference(description: Description, { body, posted }: Written): Written {
  const outdated = new RegExp(`^${referenceTo({ ...description, isWhole: !description.isWhole })}\\b`, "m");
  const isOwn = posted === null ? !description.isWhole : outdated.test(posted.split("\n\n")[1] ?? "");
  if (!isOwn || !outdated.test(body)) return { body, posted };
  const updated = (text: string): string => text.replace(outdated, referenceTo(description));
  return { body: updated(body), posted: posted && updated(posted) };
}

function textOf({ text }: Passage, { issue }: Description): string {
  // Templates ask for such a line. The section has its own, which says whether the issue is resolved.
  const closing = new RegExp(`^(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? #${issue}\\.?$`, "gim");
  return defuse(clip(text, LONGEST_PASSAGE).replace(closing, `See #${issue}.`));
}

function joined(...parts: string[]): string {
  return parts
    .map((part) => part.trimEnd())
    .filter(Boolean)
    .join("\n\n");
}
