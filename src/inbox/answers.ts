// Which questions have been answered on GitHub. The Console asks all day, so one is only read when its pulse has changed.

import * as v from "valibot";
import { inBatches } from "../base/batches.ts";
import { keepIfPossible, readJsonIfValid } from "../base/files.ts";
import { runRecordOf } from "../command/stored.ts";
import type { Settings } from "../config/settings.ts";
import type { Repo } from "../github/client.ts";
import { readPulses, type Subject } from "../github/pulse.ts";
import { peekAtLedger } from "../ledger/ledger.ts";
import { answerTo } from "../pull/need.ts";
import type { CommandAddress, RepoLogs } from "../record/layout.ts";
import { readOrReport } from "../record/reader.ts";

const LOOKS_AT_ONCE = 10;

/** By the id of the Command that asked. */
const Looks = v.record(v.string(), v.object({ pulse: v.string(), is_answered: v.boolean() }));

export type Question = Subject & { id: string };

/** The ids of the Commands whose question had an answer at the last look. */
export function answeredIn(repoLogs: RepoLogs): Set<string> {
  const looks = Object.entries(readJsonIfValid(pathOf(repoLogs), Looks) ?? {});
  return new Set(looks.flatMap(([id, { is_answered }]) => (is_answered ? id : [])));
}

/** Adds to `answered`, and takes from it, as the replies come. */
export async function lookForAnswers(
  questions: Question[],
  { repo, repoLogs, settings }: { repo: Repo; repoLogs: RepoLogs; settings: Settings },
  answered: Set<string>,
): Promise<void> {
  const earlier = Object.entries(readJsonIfValid(pathOf(repoLogs), Looks) ?? {});
  const looks = Object.fromEntries(earlier.filter(([id]) => questions.some((one) => one.id === id)));
  const pulses = await readPulses(repo, questions);
  await inBatches(questions, LOOKS_AT_ONCE, async ({ id, issue }) => {
    const pulse = pulses.get(issue)?.digest;
    if (!pulse || pulse === looks[id]?.pulse) return;
    const is_answered = await hasAnswer({ repoLogs, id }, repo, settings);
    answered[is_answered ? "add" : "delete"](id);
    looks[id] = { pulse, is_answered };
    keepIfPossible(pathOf(repoLogs), JSON.stringify(looks));
  });
}

async function hasAnswer(address: CommandAddress, repo: Repo, settings: Settings): Promise<boolean> {
  const command = readOrReport(address, []);
  const record = command && runRecordOf(command, settings);
  if (typeof record !== "object") return false;
  const { branch, options } = record.driver;
  const ledger = peekAtLedger(record.repository, branch);
  if (!ledger?.question) return false;
  return Boolean(await answerTo(ledger.question.id, { repo, issueNumber: record.issue.number, ledger, options }));
}

function pathOf({ history }: RepoLogs): string {
  return `${history}.answers`;
}
