// The host's queue. It caps the Sessions of all Runs together, so that a mass Restore doesn't exhaust the memory.

import { totalmem } from "node:os";
import { join } from "node:path";
import { SECOND } from "../base/time.ts";
import { sleep } from "../base/wait.ts";
import { home, lockPath } from "../config/paths.ts";
import type { Settings } from "../config/settings.ts";
import type { Driver } from "../driver/driver.ts";
import { type Lock, tryLock } from "../proc/lock.ts";
import { Tickets } from "../proc/tickets.ts";

const MEMORY_PER_SESSION = 2 * 1024 ** 3;
const MOST_SLOTS = 10_000;
/** The first in line looks this often, and those behind it ever less. */
const POLL = 25;
const LONGEST_POLL = SECOND;

export function slotCount({ host }: Settings): number {
  const memory = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  return Math.min(host.max_sessions ?? Math.max(2, Math.floor(memory / MEMORY_PER_SESSION)), MOST_SLOTS);
}

/** The ids of the Commands that wait for a slot. */
export function commandsInLine(): string[] {
  return theLine()
    .names()
    .map((ticket) => ticket.replace(/^\d-\d+-/, ""));
}

function theLine(): Tickets {
  return new Tickets(join(home(), "queue"));
}

/** One Run's place in it: first in, first out, with Runs that are under way before new ones. */
export class Slot {
  readonly #line = theLine();
  readonly #count: number;
  #lock: Lock | undefined;

  constructor(
    settings: Settings,
    private readonly driver: Driver,
    private readonly command: { id: string; startedAt: string },
  ) {
    this.#count = slotCount(settings);
  }

  /** True if one was free, and nobody was waiting for it. */
  tryToTake(isUnderWay: boolean): boolean {
    if (this.#lock) return true;
    for (const name of this.#ticketsAhead(this.#ticket(isUnderWay)).toReversed()) {
      if (this.#line.isActive(name)) return false;
      this.#line.removeIfDead(name);
    }
    // If all began with the first, many Runs that start together would each try most of the slots.
    const offset = Math.floor(Math.random() * this.#count);
    for (let tried = 0; tried < this.#count && !this.#lock; tried++) {
      this.#lock = tryLock(lockPath(`session-${1 + ((offset + tried) % this.#count)}`), 0);
    }
    return this.#lock !== undefined;
  }

  /** Returns at once if the Run has it already, and without it if it is no longer needed. */
  async take(isUnderWay = true, isNeedless = (): boolean => false): Promise<void> {
    if (this.tryToTake(isUnderWay)) return;
    const ticket = this.#ticket(isUnderWay);
    using _ticket = this.#line.take(ticket);
    using waiting = this.driver.waitingLine();
    waiting.set(`for a Session slot; host.max_sessions allows ${this.#count} at once`);
    do await sleep(Math.min(POLL * (1 + this.#ticketsAhead(ticket).length), LONGEST_POLL), this.driver.signal);
    while (!this.tryToTake(isUnderWay) && !isNeedless());
  }

  [Symbol.dispose](): void {
    this.#lock?.[Symbol.dispose]();
    this.#lock = undefined;
  }

  #ticket(isUnderWay: boolean): string {
    return `${isUnderWay ? 0 : 1}-${Date.parse(this.command.startedAt)}-${this.command.id}`;
  }

  #ticketsAhead(ticket: string): string[] {
    return this.#line.names().filter((name) => name < ticket);
  }
}
