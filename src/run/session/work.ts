// What the stages that have a Session share: running it until its work is done.
import { Failure } from "../../base/errors.ts";
import { clip, oneLine } from "../../base/text.ts";
import type { SessionEnd } from "../../harness/runner.ts";
import { endedMeanwhile } from "../delivery/pull.ts";
import type { Run } from "../run.ts";
import type { Next } from "../state.ts";
import { converse } from "./launch.ts";
import { commonLooseEnds, type LooseEnd } from "./loose-ends.ts";
import { currentSession } from "./session.ts";
import { afterTrouble, MOST_RESUMES, resumeBecause, sitOutWait } from "./trouble.ts";

/** What one kind of Session is for. */
export interface Assignment {
  /** What the agent has left undone of this assignment, as it should be told. */
  looseEnds(run: Run, said: string): Promise<LooseEnd[]>;
  /** Acts on the finished Session. Like a stage, this may be entered twice. */
  finish(run: Run, said: string): Promise<Next>;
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
  const looseEnds = [...(await commonLooseEnds(run, end.cutOff)), ...(await assignment.looseEnds(run, said))];
  const untold = looseEnds.filter(({ name }) => !open.told.includes(name));
  if (untold.length > 0 && session.resumes < MOST_RESUMES) {
    open.told.push(...untold.map(({ name }) => name));
    const names = untold.map(({ name }) => name).join(" and ");
    return resumeBecause(run, `it ended with ${names}`, untold.map(({ reason }) => reason).join("\n\n"));
  }
  const fatal = looseEnds.find((one) => one.fatal);
  if (fatal) throw new Failure(`the Session left ${fatal.name}: ${clip(oneLine(said), 600)}`);
  open.result = said;
  await run.save();
  return undefined;
}
