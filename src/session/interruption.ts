import type { Message } from "../ledger/mailbox.ts";
import type { Session } from "./session.ts";
import { isAttachmentDue, newMessages } from "./steering.ts";

const POLL = 500;

/** Settles when a launch should end early: for a message that it was not given, a person, its budget or its Claim. */
export function interruption(
  session: Session,
  given: Message[],
): Disposable & { promise: Promise<void>; look(): void } {
  const { budget, claim } = session.host;
  const { promise, resolve } = Promise.withResolvers<void>();
  const names = new Set(given.map(({ name }) => name));
  const isDue = (): boolean =>
    budget.overrun() !== undefined ||
    claim.isInDoubt() ||
    newMessages(session).some(({ name }) => !names.has(name)) ||
    isAttachmentDue(session);
  const look = (): void => {
    try {
      if (isDue()) resolve();
    } catch {
      // What can't be read now may be readable at the next look.
    }
  };
  const timer = setInterval(look, POLL);
  return { promise, look, [Symbol.dispose]: () => clearInterval(timer) };
}
