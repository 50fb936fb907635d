// What a question or a pull request needs once its Run has ended. For the latter it is the watch's own look and
// decision, with no act after them.

import type { Tending } from "../driver/options.ts";
import { digestOf, readIssue } from "../github/issues.ts";
import { allowedMethods } from "../github/merge.ts";
import { readPull } from "../github/pulls.ts";
import type { Ledger } from "../ledger/schema.ts";
import { decide } from "./decide.ts";
import type { Delivery } from "./delivery.ts";
import { lastWordIn } from "./feedback/discussion.ts";
import { FeedbackReader, trustedEdit } from "./feedback/read.ts";
import { type Look, look } from "./look.ts";
import { readAnswers } from "./question.ts";
import { type Action, type Elapsed, noAttempts, nothingTried } from "./situation.ts";
import { fingerprintOf, type Snapshot } from "./snapshot.ts";

export interface Need {
  cause: Tending;
  /** Of all that calls for it. One Run is enough for each. */
  key: string;
  /** Changes whenever a writer says something. */
  lastWord: number;
}

type Assessing = Pick<Delivery, "repo" | "repository" | "issueNumber" | "cache" | "ledger" | "options">;

const LONG_AGO: Elapsed = { sinceCue: Infinity, sinceChange: Infinity, waited: Infinity };

/** `unsure` where GitHub may say otherwise in a moment. The Ledger is left as it is. */
export async function needOfPull(assessing: Assessing, pull: number): Promise<Need | "unsure" | undefined> {
  const { repository, options, cache } = assessing;
  const feedbackReader = new FeedbackReader(assessing);
  const now = await readPull(assessing.repo, pull);
  if (now.state !== "open") return undefined;
  // As a Run would have it once it had followed a person's push or retarget, and had waited for the bots.
  const head = now.head.sha;
  const missed_reviews = { commit: head, bots: [] };
  const ledger: Ledger = { ...assessing.ledger, head, base: now.base.ref, missed_reviews, enqueued: null };
  if (head !== assessing.ledger.head && (await cache.fetch(ledger.branch)) !== head) return "unsure";

  for (let request: Look = { pull, depth: "glance" }; ;) {
    const snapshot = await look({ ...assessing, ledger, feedbackReader }, request);
    const action = decide({
      snapshot,
      ledger,
      options,
      methods: allowedMethods(repository),
      tried: nothingTried(),
      attempts: noAttempts(),
      elapsed: LONG_AGO,
      hasTurn: true,
      hasMessages: false,
    });
    if (action.do !== "look closer") return needFor(action, snapshot, assessing);
    request = { pull, depth: action.depth, comparison: snapshot.detail };
  }
}

/** A writer may also answer by rewriting the issue. */
export async function answerTo(
  question: string,
  asking: Pick<Delivery, "repo" | "issueNumber" | "ledger" | "options">,
): Promise<Need | undefined> {
  const issue = await readIssue(asking.repo, asking.issueNumber);
  const isEdited = digestOf(issue) !== asking.ledger.issue?.digest;
  const edit = isEdited ? await trustedEdit(asking, issue) : undefined;
  const words = [...(await readAnswers(asking)).map(({ id }) => id), ...(edit ? [edit.digest] : [])].join();
  return words ? { cause: "answer", key: `${question} ${words}`, lastWord: Bun.hash.crc32(words) } : undefined;
}

function needFor(action: Action, snapshot: Snapshot, { ledger, options }: Assessing): Need | "unsure" | undefined {
  if (["doubt", "follow the head", "follow the base"].includes(action.do)) return "unsure";
  const [cause, key] = [causeOf(action), fingerprintOf(snapshot)];
  if (!cause || key === ledger.last_seen || (cause === "merge" && !options.merge)) return undefined;
  return { cause, key, lastWord: snapshot.feedback ? lastWordIn(snapshot.feedback.discussion) : 0 };
}

function causeOf(action: Action): Tending | undefined {
  switch (action.do) {
    case "revise":
      return "Feedback";
    case "repair":
    case "re-run":
      return "red CI";
    case "update":
      return action.because === "conflict" ? "conflict" : action.because === "mended base" ? "red CI" : "merge";
    case "merge":
    case "enqueue":
      return "merge";
    default:
      return undefined;
  }
}
