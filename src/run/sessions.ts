// What the stages that have a Session share.

import { clipMiddle, plainText } from "../base/text.ts";
import { hasCommits } from "../ledger/commits.ts";
import { fetchIssueBranch } from "../pull/branches.ts";
import { inspect } from "../pull/inspection/inspect.ts";
import { withoutCredentials } from "../pull/inspection/scanner.ts";
import { noteWhatIsNoAnswer } from "../pull/question.ts";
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

/** Opens the step's Session, unless an earlier driver has, and sees it through. */
export async function holdSession(
  run: Run,
  step: { session: OpenSession | null },
  assign: (host: SessionHost, brief: Brief) => Assignment,
): Promise<Finished> {
  const host = hostOf(run);
  const assignment = assign(host, briefOf(run));
  step.session ??= await openSession(host, assignment);
  const finished = await work(host, assignment, step.session);

  await noteWhatIsNoAnswer(run);
  return finished;
}

function hostOf(run: Run): SessionHost {
  const { driver, settings, options, workspace, ledger, recorder, mailbox } = run;
  return {
    ...{ driver, settings, options, workspace, ledger, recorder, mailbox },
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
