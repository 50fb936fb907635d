// Whether the work is still wanted: people can close the issue, and merge or close the pull request, at any time.
import { someOf } from "../base/text.ts";
import { type Issue, readIssueAgain } from "../github/issues.ts";
import { isMerged, type Pull, pullsFrom, readPull } from "../github/pulls.ts";
import { remember } from "../ledger/ledger.ts";
import type { Ending, Ledger } from "../ledger/schema.ts";
import type { Delivery } from "./delivery.ts";

/** Undefined if it can't be read. */
export type IssueNow = Issue | "deleted" | "moved" | undefined;

export const MERGED_WITHOUT_WORK: Ending = {
  outcome: "failed",
  cause: "someone merged the pull request with none of this work in it",
};

/** The pull request from this home's branch, if there is one. One opened just before a crash counts. */
export async function findPull({ repo, ledger }: Pick<Delivery, "repo" | "ledger">): Promise<Pull | undefined> {
  if (ledger.pull) return readPull(repo, ledger.pull.number);
  if (!ledger.on_github) return undefined;
  const pulls = await pullsFrom(repo, ledger.branch);
  const pull = pulls.find(({ state }) => state === "open") ?? pulls[0];
  if (pull) await remember(ledger, { pull: { number: pull.number, url: pull.html_url } });
  return pull;
}

/** How the Run ends, if GitHub says that it is over. */
export async function readEnding(
  delivery: Pick<Delivery, "repo" | "ledger" | "issueNumber">,
): Promise<Ending | undefined> {
  // In this order, an issue that the merge closed is never seen without the merge.
  const issue = await readIssueAgain(delivery.repo, delivery.issueNumber);
  return endingOf(issue, await findPull(delivery), delivery.ledger);
}

export function endingOf(issue: IssueNow, pull: Pull | undefined, ledger: Ledger): Ending | undefined {
  if (pull && isMerged(pull) && ledger.delivered) return { outcome: "merged", cause: remarkOn(pull, ledger) };
  const gone = whyIssueIsGone(issue);
  if (gone) return { outcome: "interrupted", cause: gone };
  if (pull?.state !== "closed") return undefined;
  if (isMerged(pull)) return MERGED_WITHOUT_WORK;
  return { outcome: "failed", cause: "someone closed the pull request without merging it" };
}

export function whyIssueIsGone(issue: IssueNow): string | undefined {
  if (typeof issue === "string") return `someone ${issue} the issue`;
  if (!issue || issue.state === "open") return undefined;
  return `someone closed the issue${issue.state_reason ? ` as ${issue.state_reason.replace("_", " ")}` : ""}`;
}

function remarkOn(merged: Pull, { missed_reviews }: Ledger): string | null {
  if (missed_reviews?.commit !== merged.head.sha) return null;
  return `no review by ${someOf(missed_reviews.bots)} came within review.wait_minutes`;
}
