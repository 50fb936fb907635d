/** Something the user can act on. The message names the cause and the way out. */
export class Failure extends Error {
  constructor(
    message: string,
    /** What the program that failed had printed, for `show`. */
    readonly output?: string,
  ) {
    super(message);
  }
}

/** The command line is wrong. */
export class UsageError extends Failure {}

/** The host lacks something, such as a token or a login. It fails a new Run; a restored one stays restorable. */
export class Unavailable extends Failure {}

/** The Harness is not logged in. Trying again costs a launch, and won't help until a person has seen to it. */
export class LoggedOut extends Unavailable {}

/** Such as an account with no credit, or a Harness that won't start. Any other issue would fail in the same way. */
export class NotTheIssuesFault extends Failure {}

/** GitHub won't take the token, and no other is to be had. Any Run stays restorable until a person has seen to it. */
export class TokenRejected extends Unavailable {
  constructor(
    message: string,
    /** GitHub's own clock, in epoch milliseconds. */
    readonly serverTime?: number,
  ) {
    super(message);
  }
}

/** Trouble that passes by itself, such as an outage or a rate limit. */
export class Transient extends Unavailable {
  constructor(
    message: string,
    /** How long the other side asked to be left alone. */
    readonly retryInMs?: number,
  ) {
    super(message);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** From the file system or SQLite, and so no fault of the program. */
export function isSystemError(error: unknown): boolean {
  return error instanceof Error && "errno" in error;
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}
