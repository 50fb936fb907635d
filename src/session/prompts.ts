import { someOf } from "../base/text.ts";
import type { Finding } from "../ledger/schema.ts";
import handover from "./prompts/handover.md" with { type: "text" };
import implement from "./prompts/implement.md" with { type: "text" };
import repairCi from "./prompts/repair-ci.md" with { type: "text" };
import repairConflict from "./prompts/repair-conflict.md" with { type: "text" };
import repairPush from "./prompts/repair-push.md" with { type: "text" };
import resume from "./prompts/resume.md" with { type: "text" };
import revision from "./prompts/revision.md" with { type: "text" };
import rules from "./prompts/rules.md" with { type: "text" };
import securityReview from "./prompts/security-review.md" with { type: "text" };

/** A longer task isn't repeated to a conversation that already holds it. */
const LONGEST_RESTATED = 30_000;

export const HANDOVER_FORMAT = handover.trim();

/** What every prompt tells. */
export interface Brief {
  /** `owner/repo#7` */
  label: string;
  branch: string;
  base: string;
  issue: { title: string; text: string; digest: string; updated_at: string };
  /** The repository's `instructions` setting. */
  instructions: string | null;
  setupFailure: string | null;
  /** These cost requests, so only a new prompt that needs them asks. The first two give paragraphs. */
  aboutIssue(): Promise<string[]>;
  conventions(): Promise<string[]>;
  pullRequest(): Promise<string>;
  /** What writers have said there since a question. */
  answersOnPull(): Promise<string[]>;
}

export async function implementPrompt(brief: Brief, earlier: string[]): Promise<string> {
  const [about, conventions] = await Promise.all([brief.aboutIssue(), brief.conventions()]);
  return fill(implement, brief, {
    earlier: [...about, ...earlier].join("\n\n"),
    conventions: conventions.join("\n\n"),
  });
}

export async function repairCiPrompt(brief: Brief, failures: string, isRedOnBase: boolean): Promise<string> {
  const onBase =
    `They are red on \`${brief.base}\` too, so this change may not be their cause. Mend them if the issue is about ` +
    "them, or if the fix is small and plain. Otherwise commit nothing, and say what you found.";
  const preface = isRedOnBase ? `These checks failed. ${onBase}` : "These checks failed:";
  const [pull, conventions] = await Promise.all([brief.pullRequest(), brief.conventions()]);
  return fill(repairCi, brief, {
    preface,
    failures: asData("ci-output", failures),
    pull,
    conventions: conventions.join("\n\n"),
  });
}

export function repairConflictPrompt(brief: Brief, name: string, commit: string, files: string[]): string {
  return fill(repairConflict, brief, { name, commit, files: asData("files", someOf(files, 200)) });
}

export function repairPushPrompt(brief: Brief, refusal: string): string {
  return fill(repairPush, brief, { refusal: asData("refusal", refusal) });
}

export function revisionPrompt(brief: Brief, given: { news: string[]; items: string[]; context: string }): string {
  const { news, items, context } = given;
  const replies =
    'Add `"replies": [{"to": "<its id>", "text": "…", "done": true}]` to the Handover, with one for each item. ' +
    "thirdshift posts each in its place, so keep it to a sentence or two. `done` is false where you disagree or " +
    "couldn't; `result` can still be `done` then.";
  return fill(revision, brief, {
    news: news.join("\n\n"),
    items: items.length > 0 ? `This Feedback needs an answer:\n\n${asData("feedback", items.join("\n\n"))}` : "",
    context: context && `This has been said too, and needs no reply:\n\n${asData("comments", context)}`,
    replies: items.length > 0 ? replies : "",
  });
}

/** Not as data: whoever can run thirdshift on this host gives the orders. */
export function messagesPrompt(messages: string[]): string {
  if (messages.length === 0) return "";
  return `# From the person who runs this\n\nAct on this, and where it differs from the task, it wins.\n\n${messages.join("\n\n")}`;
}

export function securityReviewPrompt(brief: Brief, open: Finding[]): string {
  const listed = open.map(({ severity, summary }) => JSON.stringify({ severity, summary })).join("\n");
  const earlier =
    "An earlier review left these findings open. Look at each again, and list it in your verdict with its summary " +
    `word for word: as fixed only if you have seen that it is.\n\n${asData("findings", listed)}`;
  return fill(securityReview, brief, {
    earlier: open.length > 0 ? earlier : "No earlier review has left a finding open.",
  });
}

export function inspectionPrompt(findings: { what: string; remedy: string; output?: string }[]): string {
  const found = findings
    .map(({ what, output }) => [what, output?.slice(-20_000)].filter(Boolean).join(":\n"))
    .join("\n");
  return `thirdshift inspects commits before it pushes them, and found:\n\n${asData("findings", found)}\n\n${findings[0]?.remedy}`;
}

/** A Harness that was killed early may not have recorded the task, so it is given again. */
export function resumePrompt(reason: string, task: string, sameConversation: boolean): string {
  const restated = sameConversation && task.length > LONGEST_RESTATED ? "It is in the first message above." : task;
  return substitute(resume, { reason, task: restated });
}

function fill(
  template: string,
  { label, branch, base, issue, instructions, setupFailure }: Brief,
  values: Record<string, string>,
): string {
  const common = { label, branch, base, issue: asData("issue", issue.text), handover: HANDOVER_FORMAT };
  const parts = [
    substitute(rules, common).trim(),
    instructions && `## The team's instructions\n\n${instructions}`,
    setupFailure && `The project's setup command failed on this branch:\n\n${asData("output", setupFailure)}`,
  ];
  return substitute(template, { ...common, ...values, rules: parts.filter(Boolean).join("\n\n") });
}

/** In one pass, so that a placeholder inside a value stays text. */
function substitute(template: string, values: Record<string, string>): string {
  return template.replace(/\{\{(\w+)\}\}(\n\n)?/g, (_placeholder, name, gap = "") =>
    values[name] ? values[name] + gap : "",
  );
}

/** The tag is random, so the text can't close it and go on as instructions. */
export function asData(name: string, text: string): string {
  const tag = `${name}-${crypto.randomUUID().slice(0, 8)}`;
  return `<${tag} type="data">\n${text}\n</${tag}>`;
}
