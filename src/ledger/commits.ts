// What the Workspace holds beyond the Base branch, going by the Ledger's memory of that.

import { isWithin } from "../base/files.ts";
import { asByProducts, withoutByProducts } from "../git/by-products.ts";
import type { Change } from "../git/changes.ts";
import { ignoredWork } from "../git/ignored-work.ts";
import { isInstalled, uncommittedWork } from "../git/leftovers.ts";
import { deletedTests } from "../git/test-files.ts";
import type { Status, Workspace } from "../git/workspace.ts";
import { receivedOf, remember } from "./ledger.ts";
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

export async function filesLeftOver({ workspace, ledger }: Checkout, status?: Status): Promise<string[]> {
  const { changed } = status ?? (await workspace.status());
  return uncommittedWork(
    workspace,
    withoutByProducts(workspace.path, changed, ledger.by_products),
    lastBaseTip(ledger),
  );
}

/** Ignored files that may be the agent's work. */
export function ignoredLeftOver({ workspace, ledger }: Checkout, { ignored }: Status): string[] {
  return withoutByProducts(workspace.path, ignoredWork(workspace.path, ignored), ledger.by_products);
}

/** Runs a program that is not the agent, and keeps what it leaves from being taken for work. */
export async function notingByProducts<T>(checkout: Checkout, program: () => Promise<T>): Promise<T> {
  const { workspace, ledger } = checkout;
  const dirty = async (): Promise<string[]> => {
    const { changed, ignored } = await workspace.status();
    return [...changed.filter((path) => !isInstalled(workspace, path)), ...ignoredWork(workspace.path, ignored)];
  };
  // After a crash, what the program had made by then must not count as having been there before.
  const before = ledger.before_program ?? withoutByProducts(workspace.path, await dirty(), ledger.by_products);
  await remember(ledger, { before_program: before });
  try {
    return await program();
  } finally {
    // git names a new folder as a whole until one of its files is staged.
    const wasThere = (path: string): boolean => before.some((other) => isWithin(path, other) || isWithin(other, path));
    const made = (await dirty()).filter((path) => !wasThere(path));
    await remember(ledger, { by_products: asByProducts(workspace.path, made), before_program: null });
  }
}

/** The Ledger's dropped tests, with those that the work had added by this commit and that these changes delete. */
export async function withTestsDroppedBy(checkout: Checkout, commit: string, changes: Change[]): Promise<string[]> {
  const tests = deletedTests(changes);
  const added = tests.length > 0 ? await filesAddedUpTo(checkout, commit) : [];
  return [...new Set([...checkout.ledger.dropped_tests, ...tests.filter((path) => added.includes(path))])];
}

async function filesAddedUpTo({ workspace, ledger }: Checkout, commit: string): Promise<string[]> {
  const fork = (await workspace.mergeBase(commit, lastBaseTip(ledger))) ?? commit;
  const changes = await workspace.history.changesBetween(fork, commit);
  return changes.flatMap(({ before, after }) => (after && after !== before ? after : []));
}

function lastBaseTip(ledger: Ledger): string {
  return receivedOf(ledger, ledger.base).at(-1) ?? `refs/remotes/origin/${ledger.base}`;
}
