import type { Usage } from "../record/schema.ts";
import type { HarnessEvent } from "./adapter.ts";

export function noUsage(): Usage {
  return { input_tokens: 0, cached_tokens: 0, output_tokens: 0, cost_usd: null };
}

/** Adds up one launch's reports, each of which must count once. */
export class Meter {
  readonly #estimated = noUsage();
  #lastEstimate: string | undefined;

  /** `reported` holds the conversation's running totals, which go on from launch to launch. */
  constructor(
    private readonly spent: Usage,
    private readonly reported: Usage,
  ) {}

  take(event: HarnessEvent): void {
    if (event.type === "estimate" && event.id !== this.#lastEstimate) {
      this.#lastEstimate = event.id;
      for (const [key, value] of entriesOf(event.usage)) {
        add(this.spent, key, value);
        add(this.#estimated, key, value);
      }
    }
    if (event.type !== "usage") return;
    for (const [key, value] of entriesOf(event.usage)) {
      const counted = (event.runningTotal ? this.reported[key] : this.#estimated[key]) ?? 0;
      // A total that went down has started again from nothing: the CLI was killed before it saved the old one.
      add(this.spent, key, event.runningTotal && value < counted ? value : value - counted);
      if (event.runningTotal) this.reported[key] = value;
      else this.#estimated[key] = 0;
    }
  }
}

function entriesOf(usage: Partial<Usage>): [keyof Usage, number][] {
  return Object.entries(usage) as [keyof Usage, number][];
}

function add(usage: Usage, key: keyof Usage, amount: number): void {
  usage[key] = Number(((usage[key] ?? 0) + amount).toFixed(8));
}
