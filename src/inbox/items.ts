// From Commands to items and totals. Pure.

import { clip, oneLine, shellQuote } from "../base/text.ts";
import { timestamp } from "../base/time.ts";
import { totalUsage } from "../record/cost.ts";
import { type CommandRecord, needOf } from "../record/schema.ts";
import { answerStep } from "../status/next-step.ts";
import { stateOf } from "../status/phrases.ts";
import type { Command } from "../status/schema.ts";
import { type Inbox, type InboxItem, NEEDS, type Totals } from "./schema.ts";

const LONGEST_TEXT = 2000;

export type Start = [issue: string, startedAt: string];
type Sums = Pick<Totals, "merged" | "cost_usd" | "runs_of_unknown_cost">;

export function itemOf(command: Command): InboxItem | undefined {
  const { id, repository, issue, pull_request, started_at, ended_at, stage } = command;
  const need = command.state === "died" ? "restore" : needOf(command);
  if (!need) return undefined;
  const [text, next_step] = wordsFor(need, command);
  const since = ended_at ?? command.suspended?.at ?? stage?.began_at ?? started_at;
  return {
    need,
    id,
    repository,
    issue,
    pull_request,
    text: clip(oneLine(text), LONGEST_TEXT),
    question: need === "answer" ? (command.explanation ?? undefined) : undefined,
    next_step,
    started_at,
    since,
  };
}

function wordsFor(need: string, command: Command): [text: string, nextStep: string] {
  const { id, cause, holds = [], pull_request, next_step, issue } = command;
  switch (need) {
    case "answer":
      return [cause ?? "the agent has a question", answerStep(id)];
    case "review":
      return [
        holds.map(({ reason }) => reason).join("; ") || (cause ?? "ready for review"),
        `Review ${pull_request ?? issue.url}`,
      ];
    case "restore": {
      const text = [stateOf(command).text, command.state_reason].filter(Boolean).join(": ");
      return [text, `thirdshift ${command.home_id ? "restore" : "stop"} ${shellQuote(id)}`];
    }
    default:
      return [failureOf(command), next_step ?? `thirdshift ${shellQuote(issue.url)}`];
  }
}

/** The cause's first sentence, and the line of the output that most likely says why. */
function failureOf({ cause, outcome, failing_output }: Command): string {
  const text = cause ?? outcome ?? "";
  const lines = (failing_output ?? "")
    .split("\n")
    .filter((line) => /\w/.test(line) && !/^(## |Failing: )|exit code \d/.test(line));
  const telling = lines.findLast((line) => /error|fail|expected|assert/i.test(line)) ?? lines.at(-1);
  const why = telling?.replace("##[error]", "").trim();
  return why && !text.includes(why) ? `${text.split(/\. (?=[A-Z])/, 1)[0]}: ${why}` : text;
}

/** One for each issue, the most urgent first and then those that have waited longest. */
export function inOrderOfUrgency(items: InboxItem[]): InboxItem[] {
  const oldestFirst = items.toSorted((a, b) => a.started_at.localeCompare(b.started_at));
  const newest = new Map(oldestFirst.map((item) => [keyOfIssue(item.repository, item.issue.number), item]));
  const rank = ({ need }: InboxItem): number => (NEEDS.includes(need) ? NEEDS.indexOf(need) : NEEDS.length);
  return [...newest.values()].sort((a, b) => rank(a) - rank(b) || a.since.localeCompare(b.since));
}

/** Those whose issue has had no later Run. */
export function withoutOutdated(items: InboxItem[], latest: Inbox["latest"]): InboxItem[] {
  return items.filter((item) => (latest[keyOfIssue(item.repository, item.issue.number)] ?? "") <= item.started_at);
}

export function keyOfIssue(repository: string, issue: number): string {
  return `${repository.toLowerCase()}#${issue}`;
}

export function startOf({ repository, issue, started_at }: CommandRecord): Start {
  return [keyOfIssue(repository, issue.number), started_at];
}

export function latestStarts(starts: Start[]): Inbox["latest"] {
  return Object.fromEntries(starts.toSorted((a, b) => (a[1] < b[1] ? -1 : 1)));
}

export function sumsOf({ outcome, sessions = [] }: CommandRecord): Sums {
  const isUnknown = sessions.some(
    ({ usage, unreported_cost }) =>
      unreported_cost || (usage.cost_usd === null && (outcome !== null || usage.output_tokens > 0)),
  );
  return {
    merged: Number(outcome === "merged"),
    cost_usd: totalUsage(sessions).cost_usd ?? 0,
    runs_of_unknown_cost: Number(isUnknown),
  };
}

/** What was spent and merged, and how many of the items have come up, since then. */
export function totalsOf(since: number, items: InboxItem[], sums: Sums[]): Totals {
  const sum = (key: keyof Sums): number => sums.reduce((total, one) => total + one[key], 0);
  const count = (need: string): number =>
    items.filter((one) => one.need === need && Date.parse(one.since) >= since).length;
  return {
    since: timestamp(since),
    merged: sum("merged"),
    questions: count("answer"),
    reviews: count("review"),
    failures: count("failure"),
    cost_usd: Number(sum("cost_usd").toFixed(8)),
    runs_of_unknown_cost: sum("runs_of_unknown_cost"),
  };
}
