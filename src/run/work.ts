// What the stages that have a Session share: running it until its work is done.
import { someOf } from "../base/text.ts";
import type { SessionEnd } from "../harness/runner.ts";
import { converse } from "./launch.ts";
import { endedMeanwhile } from "./pull.ts";
import type { Run } from "./run.ts";
import { currentSession } from "./session.ts";
import type { Next } from "./state.ts";
import { afterTrouble, MOST_RESUMES, resumeBecause, sitOutWait } from "./trouble.ts";

/** What one kind of Session is for. */
export interface Assignment {
  /** What the agent has left undone of this assignment, as it should be told. */
  looseEnd(run: Run, said: string): Promise<LooseEnd | undefined>;
  /** Acts on the finished Session. Like a stage, this may be entered twice. */
  finish(run: Run, said: string): Promise<Next>;
}

export interface LooseEnd {
  name: string;
  reason: string;
}

/** Carries the open Session on to its next stage: a Resume, or whatever follows from its assignment. */
export async function work(run: Run, assignment: Assignment): Promise<Next> {
  const { open } = currentSession(run);
  while (open.result === null) {
    await sitOutWait(run);
    const ending = await endedMeanwhile(run);
    if (ending) return ending;
    const end = await converse(run);
    await run.workspace.tidy();
    const next = end.how === "finished" ? await afterFinish(run, assignment, end) : await afterTrouble(run, end);
    if (next) return next;
  }
  const next = (await endedMeanwhile(run)) ?? (await assignment.finish(run, open.result));
  run.state.session = null;
  return next;
}

async function afterFinish(
  run: Run,
  assignment: Assignment,
  end: SessionEnd & { how: "finished" },
): Promise<Next | undefined> {
  const { open, session } = currentSession(run);
  const said = run.log.redact(end.text);
  const looseEnds = [...(await commonLooseEnds(run, end.cutOff)), await assignment.looseEnd(run, said)];
  const untold = looseEnds.filter((one) => one !== undefined).filter(({ name }) => !open.told.includes(name));
  if (untold.length > 0 && session.resumes < MOST_RESUMES) {
    open.told.push(...untold.map(({ name }) => name));
    const names = untold.map(({ name }) => name).join(" and ");
    return resumeBecause(run, `it ended with ${names}`, untold.map(({ reason }) => reason).join("\n\n"));
  }
  open.result = said;
  await run.save();
  return undefined;
}

async function commonLooseEnds({ workspace }: Run, cutOff: boolean): Promise<LooseEnd[]> {
  const files = await workspace.uncommitted();
  const background = {
    name: "its background work cut off",
    reason:
      "You ended your turn while background work was running, and it was cut off. Run it again in the foreground.",
  };
  const uncommitted = {
    name: "uncommitted changes",
    reason:
      `You left uncommitted changes: ${someOf(files, 20)}. Only commits are delivered. Commit what belongs to the work, ` +
      "and delete scratch files of your own. Never commit a secret, and leave alone files that you didn't make.",
  };
  const elsewhere = {
    name: "another branch checked out",
    reason: `You left ${workspace.branch}, and only what is on that branch is delivered. Go back to it, and bring along the commits that belong to the work.`,
  };
  return [cutOff && background, files.length > 0 && uncommitted, !(await workspace.isOnBranch()) && elsewhere].filter(
    (one) => one !== false,
  );
}
