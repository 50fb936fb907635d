import { keyOf } from "../../ledger/ledger.ts";
import type { Ledger } from "../../ledger/schema.ts";
import type { Item } from "./items.ts";

/** What a Revision may take. People are always answered. Bots get `review.max_rounds`, each of which may need several. */
export function dueItems(unanswered: Item[], { count, deferred }: Ledger["rounds"], mostRounds: number): Item[] {
  if (unanswered.some(({ isFromBot }) => !isFromBot)) return unanswered;
  const ofThisRound = unanswered.filter((item) => deferred.includes(keyOf(item)));
  if (ofThisRound.length > 0) return ofThisRound;
  return count < mostRounds ? unanswered : [];
}
