// What a Handover means for the issue, whichever kind of Session gives it.

import type { Ledger, Passage } from "../ledger/schema.ts";
import { type Handover, readHandover } from "./last-message.ts";
import { HANDOVER_FORMAT } from "./prompts.ts";
import type { Finished, LooseEnd, OpenSession } from "./session.ts";

export const NO_HANDOVER: LooseEnd = {
  name: "no Handover",
  reason: `Your last message did not end with a valid Handover. Say it again, and end it with one.\n\n${HANDOVER_FORMAT}`,
};

/** An agent that won't say that it is done, isn't. */
export function handoverOf({ said, open }: Pick<Finished, "said" | "open">): Handover {
  const handover: Handover = readHandover(said) ?? { result: "partial", words: said };
  const { title = open.earlier_wording?.title, description = open.earlier_wording?.description } = handover;
  const replies = [...(open.earlier_replies ?? []), ...(handover.replies ?? [])];
  const earlierWords = open.earlier_words ?? "";
  const staysPartial = handover.result === "done" && open.partial_on !== undefined;
  const [result, words] = staysPartial ? (["partial", earlierWords] as const) : [handover.result, handover.words];
  return { result, title, description, replies, words: words || earlierWords };
}

/** For a Session that goes on after it has handed over, and may say less the next time. */
export function keepHandover(open: OpenSession, said: string): void {
  const { words, title, description, replies = [] } = handoverOf({ said, open });
  open.earlier_words = words;
  open.earlier_wording = { title, description };
  open.earlier_replies = replies.filter((reply) => reply !== null);
}

export function questionIn(finished: Finished): Ledger["question"] {
  const { result, words } = handoverOf(finished);
  const text = words || "(The agent did not say what its question is.)";
  return result === "question" ? { id: finished.id, text, after: null, posted: false } : null;
}

/** The description with a Session's words in it: as its opening, in place of the old one, and added at its end. */
export function describedBy(
  { description }: Ledger,
  session: string,
  { opening, addition }: { opening?: string; addition?: string },
): Passage[] {
  if (description.some((passage) => passage.session === session)) return description;
  const passage = (text: string): Passage => ({ session, text, posted: false });
  const opened =
    opening === undefined || opening === description[0]?.text
      ? description
      : [passage(opening), ...description.slice(1)];
  return addition ? [...opened, passage(addition)] : opened;
}
