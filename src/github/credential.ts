import { messageOf, TokenRejected, Transient, Unavailable } from "../base/errors.ts";
import { MINUTE, SECOND } from "../base/time.ts";
import type { Bearer } from "../git/remote.ts";
import type { Token, TokenSource } from "./token.ts";

/** So that no push or download begins with a token that is about to expire. */
const RENEWAL_MARGIN = 10 * MINUTE;
/** GitHub's replicas may not know of an App's new token yet. */
const REPLICA_LAG = 5 * SECOND;
/** Once tokens have been rejected for this long, neither a new one nor another try will help. */
const LASTING_REJECTION = 2.5 * SECOND;

type Held = Token & { obtainedAt: number };

/** The token of the moment. It is renewed before it expires, and asked for again once GitHub has rejected it. */
export class Credential implements Bearer {
  #held: Held | undefined;
  #obtaining: Promise<Held> | undefined;
  #accepted: string | undefined;
  #rejectedSince: number | undefined;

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

  insteadOf(denied: string): Promise<Token> {
    return this.#held?.value === denied ? this.#obtain() : this.token();
  }

  noteAccepted(token: string): void {
    this.#accepted = token;
    this.#rejectedSince = undefined;
  }

  async afterRejection(rejected: string, error: TokenRejected): Promise<Error> {
    const again = new Transient("GitHub rejected the token, which is being renewed or tried again");
    const held = this.#held;
    if (held?.value !== rejected) return again;
    if (held.lifetimeMs !== undefined && ageOf(held) < REPLICA_LAG) return again;
    this.#rejectedSince ??= performance.now();
    if (performance.now() - this.#rejectedSince > LASTING_REJECTION) return error;
    // GitHub now and then rejects a good token once.
    const isWorthTrying = (await this.#obtain()).value !== rejected || this.#accepted === rejected;
    return isWorthTrying ? again : error;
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
      this.#held = { ...token, obtainedAt: token.obtainedAt ?? Date.now() };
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
