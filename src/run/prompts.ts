import { someOf } from "../base/text.ts";
import type { Issue, TrustedComments } from "../github/issues.ts";
import { issueTextPath } from "../record/layout.ts";
import implement from "./prompts/implement.md" with { type: "text" };
import repairCi from "./prompts/repair-ci.md" with { type: "text" };
import repairConflict from "./prompts/repair-conflict.md" with { type: "text" };
import resume from "./prompts/resume.md" with { type: "text" };
import rules from "./prompts/rules.md" with { type: "text" };
import securityReview from "./prompts/security-review.md" with { type: "text" };
import type { Run } from "./run.ts";

/** A longer task isn't repeated to a conversation that already holds it. */
const LONGEST_RESTATED = 30_000;

export function implementPrompt(run: Run, hasEarlierWork: boolean): string {
  const earlier = hasEarlierWork
    ? "Work on this issue has already begun here. Read `git status` and `git log`, and build on what is there."
    : "The branch starts with no work on it.";
  return fill(implement, run, { earlier });
}

export function repairCiPrompt(run: Run, failures: string): string {
  return fill(repairCi, run, { failures: asData("ci-output", failures) });
}

export function repairConflictPrompt(run: Run, name: string, commit: string, files: string[]): string {
  return fill(repairConflict, run, { name, commit, files: asData("files", someOf(files, 200)) });
}

export function securityReviewPrompt(run: Run): string {
  return fill(securityReview, run, {});
}

/** A Harness that was killed early may not have recorded the task, so it is given again. */
export function resumePrompt(reason: string, task: string, sameConversation: boolean): string {
  const restated = sameConversation && task.length > LONGEST_RESTATED ? "It is in the first message above." : task;
  return substitute(resume, { reason, task: restated });
}

export function issueAsText(issue: Issue, comments: TrustedComments["comments"]): string {
  const parts = [
    `# ${issue.title}`,
    issue.body,
    ...comments.map(({ author, body }) => `## Comment by ${author}\n\n${body}`),
  ];
  return parts.filter(Boolean).join("\n\n").replaceAll("\r\n", "\n");
}

function fill(template: string, run: Run, values: Record<string, string>): string {
  const { record, state } = run;
  const common = {
    label: `${record.repository}#${record.issue.number}`,
    branch: state.branch,
    base: record.base_branch,
    issue: asData("issue", run.read(issueTextPath(run.address))),
  };
  return substitute(template, { ...common, ...values, rules: substitute(rules, common).trim() });
}

/** In one pass, so that a placeholder inside a value stays text. */
function substitute(template: string, values: Record<string, string>): string {
  return template.replace(/\{\{(\w+)\}\}/g, (placeholder, name) => values[name] ?? placeholder);
}

/** The tag is random, so the text can't close it and go on as instructions. */
function asData(name: string, text: string): string {
  const tag = `${name}-${crypto.randomUUID().slice(0, 8)}`;
  return `<${tag} type="data">\n${text}\n</${tag}>`;
}
