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

/** The last reply to each item, by its key: words that are edited back to older ones are new too. Any home's count. */
export function settlementsIn(discussion: Discussion): Map<string, Settlement> {
  const markers = postsIn(discussion).map(({ marker }) => marker);
  return new Map(
    markers
      .filter(([kind]) => kind === "reply")
      .map(([, key = "", digest = "", result, approval]) => [
        key,
        { digest, done: result === "done", last_approval: Number(approval) },
      ]),
  );
}

export function settlementOf(
  item: FeedbackItem,
  onGitHub: Map<string, Settlement>,
  { answered }: Ledger,
): Settlement | undefined {
  return [answered[keyOf(item)], onGitHub.get(keyOf(item))].find((one) => one?.digest === item.digest);
}
