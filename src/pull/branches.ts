// The Base branch and the Issue branch as they are on GitHub, and what people may have done to them.
import { Failure } from "../base/errors.ts";
import { pullsFrom } from "../github/pulls.ts";
import { andHold, andReceived, remember } from "../ledger/ledger.ts";
import type { Delivery } from "./delivery.ts";

type Fetching = Pick<Delivery, "cache" | "ledger">;

export async function fetchBase({ cache, ledger }: Fetching): Promise<string> {
  const tip = await cache.fetch(ledger.base);
  if (!tip) throw new Failure(`the Base branch ${ledger.base} is no longer on GitHub`);
  return tip;
}

/** Its tip, if it is there. Fails for a branch that a person has deleted, or that is someone else's. */
export async function fetchIssueBranch(
  delivery: Fetching & Pick<Delivery, "repo" | "options">,
): Promise<string | undefined> {
  const { cache, ledger } = delivery;
  const tip = await cache.fetch(ledger.branch);
  if (!tip && ledger.on_github) throw deletedBranch(ledger.branch);
  if (!ledger.on_github) await refuseOthersWork(delivery, tip);
  if (tip) await noteHead(delivery, tip);
  return tip;
}

export async function noteHead({ cache, ledger }: Fetching, tip: string): Promise<void> {
  const { head, offered, branch } = ledger;
  if (head === tip) return;
  const rewritten = head !== null && !(await cache.contains(tip, head));
  const reason = `someone rewrote the history of ${branch}`;
  await remember(ledger, {
    head: tip,
    on_github: true,
    received: andReceived(ledger, branch, tip),
    holds: rewritten ? andHold(ledger.holds, { kind: "rewritten branch", reason }) : ledger.holds,
    // A crash may have come between the push and its note.
    ...(offered && (await cache.contains(tip, offered)) && { delivered: offered, unpushed: false }),
  });
}

/** Hands a commit from GitHub to the Workspace. */
export async function receive(
  { workspace, ledger }: Pick<Delivery, "workspace" | "ledger">,
  branch: string,
  tip: string,
): Promise<void> {
  await remember(ledger, { received: andReceived(ledger, branch, tip) });
  await workspace.track(branch, tip);
}

export function deletedBranch(branch: string): Failure {
  return new Failure(`Someone has deleted the branch ${branch} on GitHub. To make it again, run with --continue.`);
}

export function othersBranch(branch: string, pullUrl: string | undefined): Failure {
  return new Failure(
    `The branch ${branch} is already on GitHub${pullUrl ? ` (${pullUrl})` : ""}, and no Run of this home made it. ` +
      "It may be a colleague's or another host's. To build on it, run again with --continue.",
  );
}

/** Someone may have got there first since preflight. */
async function refuseOthersWork(
  { cache, ledger, repo, options }: Fetching & Pick<Delivery, "repo" | "options">,
  tip: string | undefined,
): Promise<void> {
  if (tip && (ledger.made.includes(tip) || (ledger.offered && (await cache.contains(tip, ledger.offered))))) return;
  const pulls = await pullsFrom(repo, ledger.branch);
  const finished = pulls.find(({ state }) => state !== "open");
  if (finished) {
    throw new Failure(`someone else's pull request from ${ledger.branch} has come and gone: ${finished.html_url}`);
  }
  if (tip && !options.flags.includes("--continue")) throw othersBranch(ledger.branch, pulls[0]?.html_url);
}
