// Whether a push would bring back what a person has forced off GitHub.
import { receivedOf } from "../ledger/ledger.ts";
import type { Delivery } from "./delivery.ts";

/** Where the two branches are on GitHub. */
export interface Tips {
  base: string;
  theirs: string | undefined;
}

export type Purge =
  /** The newest such commit. */
  | { is: "in the history"; commit: string }
  /** As a rebase or a squash leaves it: the same change or the same file, in another commit. */
  | { is: "copied"; what: string };

export async function findPurge(
  { cache, workspace, ledger }: Pick<Delivery, "cache" | "workspace" | "ledger">,
  { base, theirs }: Tips,
): Promise<Purge | undefined> {
  const tip = await workspace.tip();
  const present = theirs ? [base, theirs] : [base];
  const branches = theirs ? [ledger.base, ledger.branch] : [ledger.base];
  const received = branches.flatMap((branch) => receivedOf(ledger, branch));
  // The agent may have fetched a commit that came and went between two of the driver's own fetches.
  const fetched = workspace.onceTracked(branches);
  const earlier = [...new Set([...received, ...fetched]).difference(new Set(present))];
  if (earlier.length === 0) return undefined;

  await cache.take(workspace, tip);
  for (const history of [cache.history, workspace.history]) {
    const removed = new Set(await history.commitsOnlyIn(earlier, present));
    if (removed.size === 0) continue;
    const ours = await history.commitsOnlyIn([tip], present);
    const commit = ours.find((one) => removed.has(one));
    if (commit) return { is: "in the history", commit };

    const goneTips = earlier.filter((one) => removed.has(one));
    for (const gone of goneTips) {
      const copy = (await history.copiesOf(gone, tip)).find((one) => ours.includes(one));
      if (copy) return { is: "copied", what: `the commit ${copy}` };
    }
    const goneFiles = await history.filesOnlyIn(goneTips, present);
    const [, path] = [...(await history.filesOnlyIn([tip], present))].find(([blob]) => goneFiles.has(blob)) ?? [];
    if (path) return { is: "copied", what: `the file ${path}` };
  }
  return undefined;
}
