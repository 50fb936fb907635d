// What Sessions have cost. claude says so only at the end of a launch. One that is asked to end passes its cost on to
// the conversation's next launch, and one that is killed takes it along.
import type { Session } from "./schema.ts";

/** Undefined if none of them has one. */
export function costInWords(sessions: Session[] = []): string | undefined {
  const costs = sessions.flatMap(({ usage }) => usage.cost_usd ?? []);
  if (costs.length === 0) return undefined;
  const cost = costs.reduce((sum, one) => sum + one);
  const isPartial = sessions.some(({ unreported_cost }) => unreported_cost);
  return `${isPartial ? "at least " : ""}$${cost.toFixed(cost < 0.1 ? 4 : 2)}`;
}

export function noteSpending(session: Session): void {
  session.unreported_cost ??= "so far";
}

export function noteCostReport(session: Session): void {
  if (session.unreported_cost === "so far") session.unreported_cost = undefined;
}

/** After a kill, or with its conversation gone. */
export function noteCostLost(session: Session | undefined): void {
  if (session?.unreported_cost) session.unreported_cost = "for good";
}
