import { latestAttempts } from "../github/attempts.ts";
import type { Elapsed } from "./situation.ts";
import type { Snapshot } from "./snapshot.ts";

/** How long something has stayed as it is, by a clock that nobody can set. */
class Unchanged {
  #value: string | undefined;
  #since = 0;

  /** Counts only up to the start of the look, so that a slow one can't use up the time that checks have to appear. */
  see(value: unknown, lookBegan: number): number {
    const text = JSON.stringify(value);
    if (text !== this.#value) this.#since = performance.now();
    this.#value = text;
    return Math.max(0, lookBegan - this.#since);
  }
}

/** The times of one watch. */
export class Timers {
  readonly #cues = new Unchanged();
  readonly #checks = new Unchanged();
  #began: number;

  /** `waited` is the time that earlier drivers have spent on this wait. */
  constructor(waited: number) {
    this.#began = performance.now() - waited;
  }

  /** For a new head, or a place in the merge queue. */
  restartWait(): void {
    this.#began = performance.now();
  }

  see({ pull, checks }: Snapshot, lookBegan: number): Elapsed {
    const latest = latestAttempts(checks);
    // An edit, a label or a change of draft state can start workflows, and a cancellation often precedes a successor.
    const cancelled = latest.filter(({ state }) => state === "cancelled").map(({ name }) => name);
    const cues = [pull.head.sha, pull.base.ref, pull.title, pull.body, pull.draft, pull.labels, cancelled.sort()];
    const results = latest.map(({ name, origin, result }) => `${origin} ${name} ${result}`).sort();
    return {
      sinceCue: this.#cues.see(cues, lookBegan),
      sinceChange: this.#checks.see([cues, results], lookBegan),
      waited: lookBegan - this.#began,
    };
  }
}
