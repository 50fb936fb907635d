import { Failure } from "../base/errors.ts";
import { clip, oneLine } from "../base/text.ts";
import { filesLeftOver, hasCommits } from "../ledger/commits.ts";
import { remember, withHolds } from "../ledger/ledger.ts";
import { permissionHint } from "./events.ts";
import { describedBy, handoverOf, NO_HANDOVER, questionIn } from "./handover.ts";
import { readHandover } from "./last-message.ts";
import { asRead, newsFor } from "./news.ts";
import { type Brief, implementPrompt } from "./prompts.ts";
import type { Assignment, Finished, LooseEnd, SessionHost } from "./session.ts";

const NO_COMMIT: LooseEnd = {
  name: "no commit",
  reason: "There is no commit on the branch. Finish the work and commit it, or say why there is none to do.",
};

/** Implements the issue, or goes on with it in the conversation that began it, or that has asked a question. */
export function implementing(host: SessionHost, brief: Brief): Assignment {
  const { ledger, workspace } = host;
  return {
    name: "implement",

    async begin() {
      const hasWork = (await hasCommits(host)) || (!workspace.isFresh && (await filesLeftOver(host)).length > 0);
      const start = hasWork
        ? "Work on this issue has already begun here. Read `git status` and `git log`, and build on what is there."
        : "The branch starts with no work on it.";
      const prompt = await implementPrompt(brief, [start, ...(await newsFor(ledger, brief))]);
      await remember(ledger, { unfinished: { kind: "implement" }, issue: ledger.issue ?? asRead(brief) });
      return { prompt, conversation: ledger.question?.conversation ?? ledger.conversation };
    },

    keep(conversation) {
      // A Repair's never becomes the issue's own, which Revisions go on in.
      const { question } = ledger;
      return remember(ledger, question?.conversation ? { question: { ...question, conversation } } : { conversation });
    },

    async looseEnds(said) {
      const handover = readHandover(said);
      const lacksCommit = handover?.result !== "question" && !(await hasCommits(host));
      return [...(lacksCommit ? [NO_COMMIT] : []), ...(handover ? [] : [NO_HANDOVER])];
    },

    finish: (finished) => finish(host, brief, finished),
  };
}

async function finish(host: SessionHost, brief: Brief, finished: Finished): Promise<void> {
  const { ledger, options, recorder } = host;
  const handover = handoverOf(finished);
  const committed = await hasCommits(host);
  if (!committed && handover.result !== "question") {
    const denied = finished.open.denied ? ` It was denied permission. ${permissionHint(options)}` : "";
    const why = clip(oneLine(handover.words), 1000) || "it gave no reason.";
    throw new Failure(`the agent committed nothing: ${why}${denied}`);
  }

  // Words about finished work are added to. Those about unfinished work are out of date now.
  const { words, description } = handover;
  const passages = ledger.work === "done" && !description ? { addition: words } : { opening: description ?? words };
  const { harness, model, effort } = recorder.record;
  const question = questionIn(finished);
  await remember(ledger, {
    work: handover.result === "done" ? "done" : "partial",
    question: question && { ...question, conversation: ledger.question?.conversation },
    unfinished: null,
    unpushed: committed,
    issue: asRead(brief),
    holds: withHolds(ledger.holds, "leftovers", finished.leftovers),
    title: handover.title ?? (ledger.title || brief.issue.title),
    agent: `Harness: ${harness} · Model: ${model ?? "default"} · Effort: ${effort ?? "default"}`,
    description: describedBy(ledger, finished.id, passages),
  });
}
