// What the Workspace holds beyond the Base branch, going by the Ledger's memory of that.
import { uncommittedWork } from "../git/leftovers.ts";
import type { Workspace } from "../git/workspace.ts";
import { receivedOf } from "./ledger.ts";
import type { Ledger } from "./schema.ts";

interface Checkout {
  workspace: Workspace;
  ledger: Ledger;
}

export async function hasCommits({ workspace, ledger }: Checkout): Promise<boolean> {
  const base = [...receivedOf(ledger, ledger.base), `refs/remotes/origin/${ledger.base}`];
  return (await workspace.history.commitsOnlyIn([await workspace.tip()], base)).length > 0;
}

export function filesLeftOver({ workspace, ledger }: Checkout): Promise<string[]> {
  return uncommittedWork(workspace, lastBaseTip(ledger));
}

/** The files that the work had added by this commit. */
export async function filesAddedUpTo({ workspace, ledger }: Checkout, commit: string): Promise<string[]> {
  const fork = (await workspace.mergeBase(commit, lastBaseTip(ledger))) ?? commit;
  const changes = await workspace.history.changesBetween(fork, commit);
  return changes.flatMap(({ before, after }) => (after && after !== before ? after : []));
}

function lastBaseTip(ledger: Ledger): string {
  return receivedOf(ledger, ledger.base).at(-1) ?? `refs/remotes/origin/${ledger.base}`;
}
