// What Sessions have cost. claude says so only at the end of a launch. One that is asked to end passes its cost on to
// the conversation's next launch, and one that is killed takes it along.
import type { Session, Usage } from "./schema.ts";

/** The cost is null if no Session gave one. */
export function totalUsage(spenders: { usage: Usage }[]): Usage {
  const sum = (key: keyof Usage): number => spenders.reduce((total, { usage }) => total + (usage[key] ?? 0), 0);
  const hasCost = spenders.some(({ usage }) => usage.cost_usd !== null);
  return {
    input_tokens: sum("input_tokens"),
    cached_tokens: sum("cached_tokens"),
    output_tokens: sum("output_tokens"),
    cost_usd: hasCost ? Number(sum("cost_usd").toFixed(8)) : null,
  };
}

/** Undefined if none of them has one. */
export function costInWords(sessions: Session[] = []): string | undefined {
  const cost = totalUsage(sessions).cost_usd;
  if (cost === null) return undefined;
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
