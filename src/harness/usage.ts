import type { Usage } from "../record/schema.ts";
import type { HarnessEvent } from "./adapter.ts";

export function noUsage(): Usage {
  return { input_tokens: 0, cached_tokens: 0, output_tokens: 0, cost_usd: null };
}

/** Adds a report to `spent`. `reported` remembers the conversation's running totals, so that none counts twice. */
export function addUsage(spent: Usage, reported: Usage, event: Extract<HarnessEvent, { type: "usage" }>): void {
  for (const [key, value] of Object.entries(event.usage) as [keyof Usage, number][]) {
    const before = event.runningTotal ? (reported[key] ?? 0) : 0;
    // A total that went down has started again from nothing: the CLI was killed before it saved the old one.
    const added = value >= before ? value - before : Math.max(value, 0);
    spent[key] = Number(((spent[key] ?? 0) + added).toFixed(8));
    if (event.runningTotal) reported[key] = value;
  }
}
