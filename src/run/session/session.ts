import { timestamp } from "../../base/time.ts";
import { noUsage } from "../../harness/usage.ts";
import { promptPath, sessionLogPath } from "../../record/layout.ts";
import type { Session } from "../../record/schema.ts";
import type { Run } from "../run.ts";
import type { OpenSession } from "../state.ts";

/** The Session under way: its private part and its public part. */
export function currentSession({ state, record }: Run): { open: OpenSession; session: Session } {
  const session = record.sessions.at(-1);
  if (!state.session || !session) throw new Error("no Session is under way");
  return { open: state.session, session };
}

export async function openSession(run: Run, stage: OpenSession["stage"], prompt: string): Promise<void> {
  const { record, state } = run;
  const tip = await run.workspace.tip();
  const name = stage.toLowerCase().replace(" ", "-");
  const number = record.sessions.filter(({ kind }) => kind.startsWith(name)).length + 1;
  const kind = number > 1 || stage === "Repair" ? `${name}-${number}` : name;

  run.recorder.attach(promptPath(run.address, kind), prompt);
  record.sessions.push({
    kind,
    log: sessionLogPath(run.address, kind),
    began_at: timestamp(),
    conversation: null,
    model: null,
    resumes: 0,
    active_seconds: 0,
    usage: noUsage(),
  });
  state.session = {
    stage,
    began_on: tip,
    launched: false,
    previous_conversation: null,
    reported: noUsage(),
    resume_reason: null,
    told: [],
    setbacks: null,
    wait: null,
    denied: false,
    result: null,
  };
}
