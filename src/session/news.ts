// What has happened since the issue's own conversation last worked on it.

import { clip } from "../base/text.ts";
import { remember, withExchangeAdded } from "../ledger/ledger.ts";
import type { Ledger } from "../ledger/schema.ts";
import { asData, type Brief } from "./prompts.ts";

export async function newsFor(ledger: Ledger, brief: Brief): Promise<string[]> {
  const { question, work, holds, stopped } = ledger;
  const answers = question ? (await brief.answersOnPull()).slice(-20).join("\n\n") : "";
  if (question)
    await remember(ledger, { exchange: withExchangeAdded(ledger, `You asked:\n${question.text}`, answers) });
  const news = [
    question && `You asked this, and there is an answer in what follows:\n\n${asData("question", question.text)}`,
    answers && `This has been said on the pull request since:\n\n${asData("comments", answers)}`,
    !question &&
      work === "partial" &&
      "The work was last handed over as partial. It is only `done` once all of the issue is.",
    holds.some(({ kind }) => kind === "leftovers") && "Some of it was left uncommitted, or off the branch.",
    stopped &&
      `The commits could not be pushed. Mend this first:\n\n${asData("findings", stopped.findings.join("\n"))}`,
    newsOfIssue(ledger, brief),
  ];
  return news.flatMap((paragraph) => paragraph || []);
}

/** For the Ledger, once a Session has been given it. */
export function asRead({ issue: { digest, text, updated_at } }: Brief): Ledger["issue"] {
  return { digest, text, updated_at };
}

function newsOfIssue({ issue: read }: Ledger, { issue }: Brief): string | undefined {
  if (!read || read.text === issue.text) return undefined;
  if (read.digest === issue.digest && issue.text.startsWith(read.text)) {
    const added = issue.text.slice(read.text.length).trim();
    return `This is new on the issue since the work began:\n\n${asData("comments", added)}`;
  }
  return (
    "The issue has been edited since the work began. Its text above is the present one, so bring the work in line " +
    `with that. It used to read:\n\n${asData("old-issue", clip(read.text, 30_000))}`
  );
}
