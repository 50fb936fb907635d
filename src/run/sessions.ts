// What the stages that have a Session share.

import { clipMiddle, plainText } from "../base/text.ts";
import { isTending } from "../driver/options.ts";
import { hasCommits } from "../ledger/commits.ts";
import { remember } from "../ledger/ledger.ts";
import type { Ledger } from "../ledger/schema.ts";
import { fetchIssueBranch } from "../pull/branches.ts";
import { inspect } from "../pull/inspection/inspect.ts";
import { withoutCredentials } from "../pull/inspection/scanner.ts";
import { noteLastComments } from "../pull/question.ts";
import { held } from "../pull/ways-out.ts";
import { type Brief, inspectionPrompt } from "../session/prompts.ts";
import {
  type Assignment,
  type Finished,
  type LooseEnd,
  type OpenSession,
  openSession,
  type SessionHost,
} from "../session/session.ts";
import { work } from "../session/work.ts";
import { briefOf, recap } from "./briefing.ts";
import type { Run } from "./run.ts";
import { ensureWanted } from "./wanted.ts";
import { mendRepository } from "./workspace.ts";

const LONGEST_EXPLANATION = 4000;
const MOST_TENDING = 3;

/** Opens the step's Session, unless an earlier driver has, and sees it through. */
export async function holdSession(
  run: Run,
  step: { session: OpenSession | null },
  assign: (host: SessionHost, brief: Brief) => Assignment,
): Promise<Finished> {
  const host = hostOf(run);
  const assignment = assign(host, briefOf(run));
  if (run.record.sessions.length === 0) await countTending(run);
  if (!step.session) run.budget.ensureSomeIsLeft();
  step.session ??= await openSession(host, assignment);
  const finished = await work(host, assignment, step.session);

  await noteLastComments(run);
  return finished;
}

/** Red CI, conflicts and bots could otherwise keep agents busy with one pull request for ever. */
async function countTending(run: Run): Promise<void> {
  const { ledger, options } = run;
  const { last_word } = options;
  if (
    isTending(options) &&
    options.began_for !== "another try" &&
    isOutOfTending(ledger, last_word) &&
    run.mailbox.read().length === 0
  ) {
    run.stop(
      held([{ kind: "left to a person", reason: `${MOST_TENDING} Runs have tended it with no word from a person` }]),
    );
  }
  const before = ledger.tended.last_word === last_word ? ledger.tended.count : 0;
  const isCounted = isTending(options) && options.began_for !== "another try";
  await remember(ledger, { tended: { count: isTending(options) ? before + Number(isCounted) : 0, last_word } });
}

export function isOutOfTending({ tended }: Ledger, lastWord: number): boolean {
  return tended.count >= MOST_TENDING && tended.last_word === lastWord;
}

function hostOf(run: Run): SessionHost {
  const { driver, options, workspace, ledger, recorder, mailbox, slot, budget, claim } = run;
  return {
    driver,
    options,
    workspace,
    ledger,
    recorder,
    mailbox,
    slot,
    budget,
    claim,
    executable: run.state.executable,
    ensureWanted: () => ensureWanted(run),
    inspect: (isWhole) => findingsToMend(run, isWhole),
    withoutCredentials: (text) => withoutCredentials(run, text),
    fetchHead: () => fetchIssueBranch(run),
    show: (stage, anew) => run.show(stage, anew),
    noteFailure: (text) => run.noteFailure(text),
    mendRepository: () => mendRepository(run),
    noteWords(words) {
      run.record.explanation = clipMiddle(plainText(words), LONGEST_EXPLANATION) || run.record.explanation;
    },
    recap: () => recap(run),
    madeProgress: () => run.madeProgress(),
  };
}

async function findingsToMend(run: Run, isWhole: boolean): Promise<LooseEnd[]> {
  const tip = await run.workspace.tip();
  if (tip === run.ledger.head || !(await hasCommits(run))) return [];
  const findings = (await inspect(run, { tip, isWhole })).filter(({ isPushed }) => !isPushed);
  if (findings.length === 0) return [];
  for (const { output } of findings) run.noteFailure(output ?? "");
  // By their kinds, so that a finding of a new kind is told too, and the same one in a new commit is not.
  return [...Map.groupBy(findings, ({ kind }) => kind)].map(([name, ofKind]) => ({
    name,
    reason: run.log.redact(inspectionPrompt(ofKind)),
  }));
}
