import { messageOf, TokenRejected, Transient, Unavailable } from "../base/errors.ts";
import { MINUTE, SECOND } from "../base/time.ts";
import type { Bearer } from "../git/remote.ts";
import type { Token, TokenSource } from "./token.ts";

/** So that no push or download begins with a token that is about to expire. */
const RENEWAL_MARGIN = 10 * MINUTE;
/** GitHub's replicas may not know of an App's new token yet. */
const REPLICA_LAG = 5 * SECOND;
/** With this many new tokens rejected in a row, another won't help. */
const MOST_IN_VAIN = 3;

type Held = Token & { obtainedAt: number };

/** The token of the moment. It is renewed before it expires, and asked for again once GitHub has rejected it. */
export class Credential implements Bearer {
  #held: Held | undefined;
  #obtaining: Promise<Held> | undefined;
  #inVain = 0;

  constructor(
    private readonly source: TokenSource,
    private readonly onNew: (token: string) => void = () => {},
  ) {}

  async token(): Promise<Token> {
    const held = this.#held;
    const isDue =
      held?.lifetimeMs !== undefined && ageOf(held) > Math.max(held.lifetimeMs - RENEWAL_MARGIN, held.lifetimeMs / 2);
    return held && !isDue ? held : this.#obtain();
  }

  async afterRejection(rejected: string, error: TokenRejected): Promise<Error> {
    const again = new Transient("GitHub rejected the token, and there is a new one");
    const held = this.#held;
    if (held?.value !== rejected) return again;
    if (held.lifetimeMs !== undefined && ageOf(held) < REPLICA_LAG) return again;
    // Requests that are sent together are rejected together, and count once.
    if (!this.#obtaining) this.#inVain = ageOf(held) < MINUTE ? this.#inVain + 1 : 0;
    if (this.#inVain > MOST_IN_VAIN) return error;
    return (await this.#obtain()).value === rejected ? error : again;
  }

  #obtain(): Promise<Held> {
    this.#obtaining ??= this.#ask().finally(() => {
      this.#obtaining = undefined;
    });
    return this.#obtaining;
  }

  async #ask(): Promise<Held> {
    try {
      const token = await this.source();
      this.onNew(token.value);
      this.#held = { ...token, obtainedAt: Date.now() };
      return this.#held;
    } catch (error) {
      // A source that has worked before must not fail the Run.
      const isLasting = error instanceof Unavailable && !(error instanceof Transient);
      throw this.#held && isLasting ? new TokenRejected(messageOf(error)) : error;
    }
  }
}

/** By the wall clock, which runs on while a host is suspended. Once that is set back, any token counts as old. */
function ageOf({ obtainedAt }: Held): number {
  return Date.now() < obtainedAt ? Infinity : Date.now() - obtainedAt;
}
