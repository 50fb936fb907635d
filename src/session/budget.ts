// Caps on what a Run, and a home in 24 hours, may spend.

import { join } from "node:path";
import { NotTheIssuesFault } from "../base/errors.ts";
import { keepIfPossible, namesIn, readJsonIfValid, removeOlderThan } from "../base/files.ts";
import { DAY, SECOND } from "../base/time.ts";
import { home } from "../config/paths.ts";
import type { Options } from "../driver/options.ts";
import { ADAPTERS } from "../harness/adapters.ts";
import { noUsage } from "../harness/usage.ts";
import { totalUsage } from "../record/cost.ts";
import { type Session as SessionEntry, Usage } from "../record/schema.ts";

/** Other Runs' spending is read again after this long. */
const FRESH = SECOND;

type Caps = Options["budget"];

export interface Overrun {
  reason: string;
  isOfDay: boolean;
}

/** One file for each Session, last written when it last spent. They outlast their Commands, and go after a day. */
function spentToday(exceptOf?: string): Usage {
  removeOldSpending();
  const usages = namesIn(spendPath()).flatMap(
    (name) => (name !== exceptOf && readJsonIfValid(spendPath(name), Usage)) || [],
  );
  return totalUsage(usages.map((usage) => ({ usage })));
}

export function removeOldSpending(): void {
  removeOlderThan(spendPath(), DAY);
}

export function overrunOfDay({ day_usd, day_tokens }: Caps, spent: () => Usage = spentToday): Overrun | undefined {
  if (day_usd === undefined && day_tokens === undefined) return undefined;
  const what = reached(spent(), day_usd, day_tokens);
  return (
    what && {
      reason: `this home has spent ${what.amount} in 24 hours, and budget.day_${what.unit} is ${what.cap}`,
      isOfDay: true,
    }
  );
}

/** A cap that the Harness's stream can't be held against would be no cap. */
export function checkCapsCanWork({ budget, harness }: Options): void {
  if (ADAPTERS[harness].givesCost) return;
  const period = (["run", "day"] as const).find((one) => budget[`${one}_usd`] && !budget[`${one}_tokens`]);
  if (!period) return;
  throw new NotTheIssuesFault(
    `${harness} gives no cost, so a cap in dollars can't stop it. Set budget.${period}_tokens too.`,
  );
}

export class Budget {
  #hasTidied = false;
  #others: { usage: Usage; at: number; exceptOf: string } | undefined;

  constructor(
    private readonly caps: Caps,
    private readonly command: { id: string; sessions: SessionEntry[] },
    /** Ends the Run. */
    private readonly stop: (overrun: Overrun) => never,
  ) {}

  /** After each report of usage. */
  note(): void {
    if (!this.#hasTidied) removeOldSpending();
    this.#hasTidied = true;
    // After a full disk, the next report writes the whole sum.
    keepIfPossible(spendPath(this.#name), JSON.stringify(this.#current));
  }

  overrun(): Overrun | undefined {
    const what = reached(totalUsage(this.command.sessions), this.caps.run_usd, this.caps.run_tokens);
    if (!what) return overrunOfDay(this.caps, () => this.#today());
    return { reason: `the Run has spent ${what.amount}, and its budget is ${what.cap}`, isOfDay: false };
  }

  /** Before a launch. */
  ensureSomeIsLeft(): void {
    const overrun = this.overrun();
    if (overrun) this.stop(overrun);
  }

  dollarsLeft(): number | null {
    const { run_usd = Infinity, day_usd } = this.caps;
    const ofDay = day_usd === undefined ? Infinity : day_usd - (this.#today().cost_usd ?? 0);
    const left = Math.min(run_usd - (totalUsage(this.command.sessions).cost_usd ?? 0), ofDay);
    return left === Infinity ? null : left;
  }

  get #name(): string {
    return `${this.command.id}-${this.command.sessions.at(-1)?.kind}`;
  }

  get #current(): Usage {
    return this.command.sessions.at(-1)?.usage ?? noUsage();
  }

  #today(): Usage {
    if (this.#others?.exceptOf !== this.#name || performance.now() - this.#others.at > FRESH) {
      this.#others = { usage: spentToday(this.#name), at: performance.now(), exceptOf: this.#name };
    }
    return totalUsage([this.#others, { usage: this.#current }]);
  }
}

function reached(
  spent: Usage,
  usd = Infinity,
  tokens = Infinity,
): { amount: string; unit: string; cap: string } | undefined {
  const dollars = (amount: number): string => `$${Number(amount.toFixed(4))}`;
  const used = spent.input_tokens + spent.cached_tokens + spent.output_tokens;
  if (used >= tokens) return { amount: `${used} tokens`, unit: "tokens", cap: String(tokens) };
  return (spent.cost_usd ?? 0) >= usd
    ? { amount: dollars(spent.cost_usd ?? 0), unit: "usd", cap: dollars(usd) }
    : undefined;
}

function spendPath(name = ""): string {
  return join(home(), "spend", name);
}
