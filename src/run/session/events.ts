import { clip, oneLine } from "../../base/text.ts";
import { timestamp } from "../../base/time.ts";
import type { HarnessEvent } from "../../harness/adapter.ts";
import type { Progress } from "../../harness/progress.ts";
import type { Run } from "../run.ts";
import { currentSession } from "./session.ts";

/** Brings the record and the Command log up to date with one event of the Session's stream. */
export function noteEvent(run: Run, event: HarnessEvent, progress: Progress): void {
  const { open, session } = currentSession(run);
  const { record, options } = run;
  const noteStep = (text: string, logged: boolean): void => {
    const line = clip(oneLine(run.log.redact(text.slice(0, 2000))), 200);
    open.resume_reason = null;
    if (line && record.activity) record.activity.text = line;
    if (line && logged) run.log.info(`${options.harness}: ${line}`);
  };

  switch (event.type) {
    case "conversation":
      return;
    case "model":
      if (!event.name) break;
      session.model = clip(oneLine(event.name), 200);
      record.model = options.model ?? session.model;
      break;
    case "said":
      noteStep(progress.text, !event.continues);
      break;
    case "tool":
      noteStep(event.text, true);
      break;
    case "tool done":
      open.setbacks = null;
      if (run.state.restores_without_progress === 0) break;
      run.madeProgress();
      // At once, because a crash in the next second must not count as one without progress.
      run.save();
      break;
    case "denied":
      if (!open.denied) {
        run.log.warn(`${options.harness} was denied permission to use ${event.what}. ${permissionHint(run)}`);
      }
      open.denied = true;
      break;
  }

  if (record.activity) Object.assign(record.activity, { at: timestamp(), tool_running: progress.busy });
  if (progress.conversation && progress.conversation !== session.conversation) {
    open.previous_conversation = session.conversation;
    session.conversation = progress.conversation;
    run.save();
  } else {
    run.recorder.saveSoon();
  }
}

export function permissionHint({ options }: Run): string {
  return `To allow more, set harness.${options.harness}.permission_args in config.toml.`;
}
