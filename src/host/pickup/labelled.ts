// The issues that a label calls a Run for.

import { inBatches } from "../../base/batches.ts";
import { someOf } from "../../base/text.ts";
import { vouchedSubIssues } from "../../command/start/blocked.ts";
import type { Repo } from "../../github/client.ts";
import type { Issue } from "../../github/issues.ts";
import { eventsOf, type IssueEvent, labelledIssues, sinceLabelled } from "../../github/labels.ts";
import { labelOf, MOST_LEVELS, placeOf, subIssuesOf } from "../../github/relations.ts";
import { unlessRefused } from "../../github/transport.ts";
import { canWrite } from "../../github/writers.ts";
import type { Labelling } from "../../ledger/schema.ts";

const ISSUES_AT_ONCE = 10;
const SET_IT_AGAIN = "A writer has to take it off and set it again";

export interface Labelled {
  issue: Issue;
  label: Labelling;
  /** Those that it is a sub-issue of, up to the one that has the label. */
  parents: Issue[];
}

/** By an issue's address and the time of its last change. A watch keeps this from poll to poll. */
export type KnownLabels = Map<string, Labelling | string>;

/** A parent is replaced by its open sub-issues. `leave` hears of each issue whose label doesn't count. */
export async function findLabelled(
  repo: Repo,
  name: string,
  known: KnownLabels,
  leave: (issue: number, reason: string) => void,
): Promise<Labelled[]> {
  const expand = async (labelled: Labelled): Promise<Labelled[]> => {
    const { issue, label, parents } = labelled;
    const all = parents.length < MOST_LEVELS ? await subIssuesOf(repo, issue) : [];
    if (all.length === 0) return [labelled];
    if (await hasStrangersSubIssue(repo, issue, label)) {
      leave(issue.number, `someone who can't write has added a sub-issue since the label. ${SET_IT_AGAIN}`);
      return [];
    }
    const open = all.filter(({ state }) => state === "open");
    const vouched = await vouchedSubIssues(repo, open);
    leave(issue.number, whatParentStandsFor(open, vouched));
    const children = vouched.map((child) => ({ issue: child, label, parents: [...parents, issue] }));
    return (await inBatches(children, ISSUES_AT_ONCE, expand)).flat();
  };

  const found = await inBatches(await labelledIssues(repo, name), ISSUES_AT_ONCE, async (issue) => {
    const key = `${issue.html_url} ${issue.updated_at}`;
    const label = known.get(key) ?? (await labellingOf(repo, issue.number, name));
    if (label) known.set(key, label);
    if (typeof label === "object") return expand({ issue, label, parents: [] });
    leave(issue.number, label ?? "GitHub doesn't show yet who set the label, or it is off again");
    return [];
  });
  // Where a sub-issue has the label too, the one that was set last counts.
  const oldestFirst = found.flat().sort((a, b) => a.label.event - b.label.event);
  return [...new Map(oldestFirst.map((one) => [one.issue.number, one])).values()];
}

/** Or why it doesn't count. Anyone can have a label set through a template, and the triage role can set one. */
export async function labellingOf(repo: Repo, issue: number, name: string): Promise<Labelling | string | undefined> {
  const events = await unlessRefused(sinceLabelled(repo, issue, name));
  if (!events) return undefined;
  const { labelled, later } = events;
  if (!(await isByWriter(repo, labelled)))
    return `the label was set by someone who can't write to ${repo.name}. ${SET_IT_AGAIN}`;
  if (later.some(({ event }) => event === "transferred")) return `it was moved here with its label. ${SET_IT_AGAIN}`;
  const reopened = later.findLast(({ event }) => event === "reopened");
  if (reopened && !(await isByWriter(repo, reopened)))
    return `it was reopened by someone who can't write to ${repo.name}. ${SET_IT_AGAIN}`;
  return { name, issue, event: labelled.id, at: labelled.created_at };
}

async function hasStrangersSubIssue(repo: Repo, parent: Issue, label: Labelling): Promise<boolean> {
  const added = (await eventsOf(repo, parent.number)).filter(
    ({ id, event }) => event === "sub_issue_added" && id > label.event,
  );
  return (await Promise.all(added.map((event) => isByWriter(repo, event)))).includes(false);
}

async function isByWriter(repo: Repo, { actor }: IssueEvent): Promise<boolean> {
  return Boolean(actor && actor.type !== "Bot" && (await unlessRefused(canWrite(repo, actor.login))));
}

function whatParentStandsFor(open: Issue[], vouched: Issue[]): string {
  if (open.length === 0) return "its sub-issues are all closed";
  const others = open.filter((one) => !vouched.includes(one)).map((one) => labelOf(placeOf(one)));
  const note = others.length > 0 ? `, but not for ${someOf(others)}: only a writer's in this repository count` : "";
  return `it stands for its open sub-issues${note}`;
}
