// What the Workspace holds beyond the Base branch, going by the Ledger's memory of that.
import { uncommittedWork } from "../git/leftovers.ts";
import type { Workspace } from "../git/workspace.ts";
import { receivedOf } from "./ledger.ts";
import type { Ledger } from "./schema.ts";

interface Checkout {
  workspace: Workspace;
  ledger: Ledger;
}

/** The last question that was answered with yes. It comes up several times after a Session, and each git is a launch. */
const known = new WeakMap<Workspace, string>();

export async function hasCommits({ workspace, ledger }: Checkout): Promise<boolean> {
  const [tip, received] = [await workspace.tip(), receivedOf(ledger, ledger.base)];
  const question = `${tip} ${received}`;
  if (received.includes(tip)) return false;
  if (known.get(workspace) === question) return true;
  const commits = await workspace.history.commitsOnlyIn([tip], [...received, `refs/remotes/origin/${ledger.base}`]);
  if (commits.length > 0) known.set(workspace, question);
  return commits.length > 0;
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
