import { clip } from "../base/text.ts";
import type { Message } from "../ledger/mailbox.ts";
import type { Run } from "../run/run.ts";
import { driveInBackground } from "./background.ts";
import { requestLikeThatOf } from "./start/request.ts";

/** For a message that came as the Run was ending. Its sender saw a live Run, and has gone. */
export async function seeToLateMessages({ mailbox, record, log }: Run): Promise<void> {
  if (record.outcome === "merged") {
    for (const { text } of mailbox.unheard()) log.warn(`the merge came before this message: ${clip(text, 500)}`);
    return mailbox.remove(mailbox.read());
  }
  // One that was there all along would otherwise start Run after Run.
  const isLate = ({ postedAt }: Message): boolean => postedAt > Date.parse(record.started_at);
  if (record.outcome === "interrupted" || !mailbox.unheard().some(isLate)) return;
  const reply = await driveInBackground({
    ...requestLikeThatOf(record),
    beganFor: "message",
  });
  if (reply.result === "driving") log.info(`A message has come meanwhile, and Command ${reply.id} takes it up`);
}
