import { Failure } from "../base/errors.ts";
import { pathsOf } from "../git/changes.ts";
import { closeIssue, digestOf, readIssue, wasReopenedAfter } from "../github/issues.ts";
import { deleteBranch, editPull, type Pull, pullsInto } from "../github/pulls.ts";
import { closesIssue } from "./body.ts";
import type { Delivery } from "./delivery.ts";
import { findPull } from "./fate.ts";

export async function removeBranch(delivery: Pick<Delivery, "driver" | "repo" | "cache" | "ledger">): Promise<void> {
  const { driver, repo, cache, ledger } = delivery;
  const tipNow = async (): Promise<string | undefined> =>
    (await cache.remote.branches([ledger.branch])).get(ledger.branch);
  const [pull, tip] = await Promise.all([findPull(delivery), tipNow()]);
  if (!tip) return;
  if (tip !== pull?.head.sha) throw new Failure("it has commits that were pushed after the merge");

  // Deleting a branch through the API closes the pull requests that target it.
  for (const dependent of await pullsInto(repo, ledger.branch)) {
    await editPull(repo, dependent, { base: pull.base.ref });
    driver.log.info(`Retargeted ${dependent.html_url} to ${pull.base.ref}`);
  }
  try {
    await deleteBranch(repo, ledger.branch);
  } catch (error) {
    // GitHub may be set to delete it too, and get there first.
    if (await tipNow()) throw error;
  }
}

/** `Closes #n` only works on the default branch, and only in its own time. A person who took it out meant that. */
export async function closeResolvedIssue(
  delivery: Pick<Delivery, "repo" | "repository" | "ledger" | "issueNumber">,
): Promise<void> {
  const { repo, repository, ledger, issueNumber } = delivery;
  if (ledger.work !== "done" || ledger.unfinished?.kind === "implement" || ledger.unpushed) return;
  const [pull, issue] = await Promise.all([findPull(delivery), readIssue(repo, issueNumber)]);
  const isResolved = pull && closesIssue(pull.body, repo.name, issueNumber) && digestOf(issue) === ledger.issue?.digest;
  if (!isResolved || wasReopenedAfter(issue, pull.base.ref, repository.default_branch)) return;
  if (issue.state === "open") await closeIssue(repo, issueNumber);
}

/** False if a person put other work in this work's place before they merged. Rebased or added to, it still counts. */
export async function wasWorkMerged(
  { cache, ledger }: Pick<Delivery, "cache" | "ledger">,
  pull: Pull,
): Promise<boolean> {
  const { delivered } = ledger;
  if (!delivered || pull.head.sha === delivered) return delivered !== null;
  const baseTip = await cache.fetch(pull.base.ref);
  if (!baseTip || !(await cache.hasCommit(delivered)) || (await cache.contains(baseTip, delivered))) return true;
  const fork = await cache.mergeBase(delivered, baseTip);
  const ours = pathsOf(await cache.history.changesBetween(fork, delivered));
  return !new Set(ours).isDisjointFrom(new Set(pathsOf(await cache.history.changesBetween(fork, baseTip))));
}
