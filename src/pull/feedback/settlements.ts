// What has become of each item, as the Ledger and the markers of the replies on GitHub have it.
import { keyOf } from "../../ledger/ledger.ts";
import type { FeedbackItem, Ledger, Settlement } from "../../ledger/schema.ts";
import { type Discussion, postsIn } from "./discussion.ts";

/** An item as it stands. Another word in it makes it new. */
export function versionOf(item: FeedbackItem): string {
  return `${keyOf(item)} ${item.digest}`;
}

export function markerFor(item: FeedbackItem, { done, last_approval }: Settlement): (string | number)[] {
  return ["reply", versionOf(item), done ? "done" : "disputed", last_approval];
}

/** By each item's version. Any home's replies count. */
export function settlementsIn(discussion: Discussion): Map<string, Settlement> {
  const markers = postsIn(discussion).map(({ marker }) => marker);
  return new Map(
    markers
      .filter(([kind]) => kind === "reply")
      .map(([, key, digest = "", result, approval]) => [
        `${key} ${digest}`,
        { digest, done: result === "done", last_approval: Number(approval) },
      ]),
  );
}

export function settlementOf(
  item: FeedbackItem,
  onGitHub: Map<string, Settlement>,
  { answered }: Ledger,
): Settlement | undefined {
  const remembered = answered[keyOf(item)];
  return remembered?.digest === item.digest ? remembered : onGitHub.get(versionOf(item));
}
