import { Failure } from "../base/errors.ts";
import { clip, oneLine } from "../base/text.ts";
import { filesLeftOver, hasCommits } from "../ledger/commits.ts";
import { remember, withHolds } from "../ledger/ledger.ts";
import type { Ledger } from "../ledger/schema.ts";
import { permissionHint } from "./events.ts";
import { describedBy, handoverOf, NO_HANDOVER, questionIn } from "./handover.ts";
import { readHandover } from "./last-message.ts";
import { asData, type Brief, implementPrompt } from "./prompts.ts";
import type { Assignment, Finished, LooseEnd, SessionHost } from "./session.ts";

const NO_COMMIT: LooseEnd = {
  name: "no commit",
  reason: "There is no commit on the branch. Finish the work and commit it, or say why there is none to do.",
};

/** Implements the issue, or goes on with it in the conversation that began it. */
export function implementing(host: SessionHost, brief: Brief): Assignment {
  const { ledger } = host;
  return {
    name: "implement",

    async begin() {
      const hasWork = (await hasCommits(host)) || (await filesLeftOver(host)).length > 0;
      const start = hasWork
        ? "Work on this issue has already begun here. Read `git status` and `git log`, and build on what is there."
        : "The branch starts with no work on it.";
      const prompt = await implementPrompt(brief, [start, ...newsFor(ledger, brief)]);
      const { digest, text } = ledger.issue ?? brief.issue;
      await remember(ledger, { unfinished: { kind: "implement" }, issue: { digest, text } });
      return { prompt, conversation: ledger.conversation };
    },

    keep: (conversation) => remember(ledger, { conversation }),

    async looseEnds(said) {
      const handover = readHandover(said);
      const lacksCommit = handover?.result !== "question" && !(await hasCommits(host));
      return [...(lacksCommit ? [NO_COMMIT] : []), ...(handover ? [] : [NO_HANDOVER])];
    },

    finish: (finished) => finish(host, brief, finished),
  };
}

/** What has happened since an agent last worked on it. */
function newsFor({ issue, question, work, holds, stopped }: Ledger, brief: Brief): string[] {
  const news: string[] = [];
  if (question)
    news.push(`This question was asked, and the issue has changed since:\n\n${asData("question", question.text)}`);
  else if (work === "partial") news.push("The work was last handed over as partial. Finish it.");
  if (holds.some(({ kind }) => kind === "leftovers")) news.push("Some of it was left uncommitted, or off the branch.");
  if (stopped)
    news.push(
      `The commits could not be pushed. Mend this first:\n\n${asData("findings", stopped.findings.join("\n"))}`,
    );

  if (!issue || issue.text === brief.issue.text) return news;
  if (issue.digest === brief.issue.digest && brief.issue.text.startsWith(issue.text)) {
    const added = brief.issue.text.slice(issue.text.length).trim();
    return [...news, `This is new on the issue since the work began:\n\n${asData("comments", added)}`];
  }
  const edited =
    "The issue has been edited since the work began. Its text above is the present one, so bring the work in line " +
    `with that. It used to read:\n\n${asData("old-issue", clip(issue.text, 30_000))}`;
  return [...news, edited];
}

async function finish(host: SessionHost, { issue }: Brief, finished: Finished): Promise<void> {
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
  await remember(ledger, {
    work: handover.result === "done" ? "done" : "partial",
    question: questionIn(handover),
    unfinished: null,
    unpushed: committed,
    issue: { digest: issue.digest, text: issue.text },
    holds: withHolds(ledger.holds, "leftovers", finished.leftovers),
    title: handover.title ?? (ledger.title || issue.title),
    agent: `Harness: ${harness} · Model: ${model ?? "default"} · Effort: ${effort ?? "default"}`,
    description: describedBy(ledger, finished.id, passages),
  });
}
