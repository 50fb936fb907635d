// All of a host's watches share one allowance of requests. A few never reach it, and many poll less often.

import { join } from "node:path";
import { sleep } from "../base/wait.ts";
import { home } from "../config/paths.ts";
import type { Client } from "../github/client.ts";
import { Tickets } from "../proc/tickets.ts";

/** In each `ci.poll_seconds`. At the default that is 420 a minute. */
const REQUESTS_PER_POLL = 35;

function watchers(): Tickets {
  return new Tickets(join(home(), "watching"));
}

export function watchersHere(): number {
  return watchers().names().length;
}

export class Pace implements Disposable {
  readonly #ticket: Disposable;
  #sent: number;

  constructor(private readonly client: Client) {
    this.#ticket = watchers().take(crypto.randomUUID());
    this.#sent = client.requestsSent;
    for (const name of watchers().names()) watchers().removeIfDead(name);
  }

  /** Sleeps for one poll, and then for as many more as the requests since the last sleep call for. */
  async sleep(pollMs: number, { signal, isWoken }: { signal: AbortSignal; isWoken(): boolean }): Promise<void> {
    const requests = this.client.requestsSent - this.#sent;
    for (let polls = 1; ; polls++) {
      await sleep(pollMs, signal);
      const crowd = watchers().names();
      if (crowd.length <= 1 || polls * REQUESTS_PER_POLL >= requests * crowd.length || isWoken()) break;
      watchers().removeIfDead(crowd[Math.floor(Math.random() * crowd.length)] ?? "");
    }
    this.#sent = this.client.requestsSent;
  }

  [Symbol.dispose](): void {
    this.#ticket[Symbol.dispose]();
  }
}
