import { clip } from "../base/text.ts";
import { withTestsDroppedBy } from "../ledger/commits.ts";
import { keyOf, remember, withExchangeAdded, withHolds } from "../ledger/ledger.ts";
import type { FeedbackItem, Reply } from "../ledger/schema.ts";
import { describedBy, handoverOf, NO_HANDOVER, questionIn } from "./handover.ts";
import { type Handover, readHandover } from "./last-message.ts";
import { asRead, newsFor } from "./news.ts";
import { type Brief, revisionPrompt } from "./prompts.ts";
import type { Assignment, Finished, SessionHost } from "./session.ts";

const LONGEST_NOTE = 2000;
const NO_REPLY = { text: "The agent gave no answer to this.", done: false };

export interface RevisionTask {
  batch: { item: FeedbackItem; text: string }[];
  /** The keys of the items that have to wait for the next Revision. */
  deferred: string[];
  /** What else has been said. */
  context: string;
}

/** Answers Feedback and messages, in the conversation that wrote the code. */
export function revising(host: SessionHost, brief: Brief, { batch, deferred, context }: RevisionTask): Assignment {
  const { ledger, workspace } = host;
  return {
    name: "Revision",

    async begin() {
      const texts = batch.map(({ text }) => text);
      const prompt = revisionPrompt(brief, { news: await newsFor(ledger, brief), items: texts, context });
      const began_on = ledger.unfinished?.kind === "Revision" ? ledger.unfinished.began_on : await workspace.tip();
      await remember(ledger, {
        unfinished: { kind: "Revision", items: batch.map(({ item }) => item), deferred, began_on },
        exchange: withExchangeAdded(ledger, ...texts),
      });
      return { prompt, conversation: ledger.conversation };
    },

    keep: (conversation) => remember(ledger, { conversation }),

    async looseEnds(said, open) {
      if (!readHandover(said)) return [NO_HANDOVER];
      const handover = handoverOf({ said, open });
      const items =
        ledger.unfinished?.kind === "Revision" && handover.result !== "question" ? ledger.unfinished.items : [];
      const lacking = items.filter((item) => !replyTo(item, handover)).map(({ id }) => String(id));
      const reason = `Your Handover has no valid reply to these items: ${lacking.join(", ")}. Each needs \`to\`, \`text\` and \`done\`.`;
      return lacking.length > 0 ? [{ name: "Feedback unanswered", reason }] : [];
    },

    finish: (finished) => finish(host, brief, finished),
  };
}

function replyTo({ id, kind }: FeedbackItem, handover: Handover): Pick<Reply, "text" | "done"> | undefined {
  const reply = handover.replies?.findLast((one) => one?.to === String(id));
  // The Handover as a whole says whether the issue, as it now reads, is done.
  const forEdit = {
    text: handover.words || "The work follows the issue's new text.",
    done: handover.result === "done",
  };
  return reply ? { text: reply.text, done: reply.done } : kind === "edit" ? forEdit : undefined;
}

async function finish({ ledger, workspace, mailbox }: SessionHost, brief: Brief, finished: Finished): Promise<void> {
  const { unfinished, rounds } = ledger;
  if (unfinished?.kind !== "Revision" || ledger.question?.id === finished.id) return;
  const { items, deferred, began_on } = unfinished;
  const [handover, question, tip] = [handoverOf(finished), questionIn(finished), await workspace.tip()];
  const unpushed = tip !== ledger.head;
  if (question) return remember(ledger, { question, unpushed });

  const is_in_a_commit = tip !== began_on;
  const replies = items.map((item): Reply => ({ item, ...(replyTo(item, handover) ?? NO_REPLY), is_in_a_commit }));
  const isPersons = items.some(({ isFromBot }) => !isFromBot) || mailbox.read().some(({ heardIn }) => heardIn);
  const isNewRound = items.some((item) => !rounds.deferred.includes(keyOf(item)));
  const changes = isPersons ? [] : await workspace.history.changesBetween(began_on, tip);
  const note = clip(`**Revision.** ${handover.words}`, LONGEST_NOTE);

  await remember(ledger, {
    work: handover.result === "done" ? "done" : "partial",
    question: null,
    unfinished: null,
    unpushed,
    issue: asRead(brief),
    replies: [...ledger.replies, ...replies],
    rounds: { count: isPersons ? 0 : rounds.count + Number(isNewRound), deferred },
    exchange: withExchangeAdded(ledger, ...replies.map(({ item, text }) => `You replied to item ${item.id}:\n${text}`)),
    holds: withHolds(ledger.holds, "leftovers", finished.leftovers),
    dropped_tests: await withTestsDroppedBy({ workspace, ledger }, began_on, changes),
    title: handover.title ?? ledger.title,
    description: describedBy(ledger, finished.id, {
      opening: handover.description,
      addition: is_in_a_commit || handover.result !== "done" ? note : undefined,
    }),
  });
}
