import { clip, oneLine } from "../base/text.ts";
import { timestamp } from "../base/time.ts";
import type { Options } from "../driver/options.ts";
import type { HarnessEvent } from "../harness/adapter.ts";
import type { Progress } from "../harness/progress.ts";
import { noteCostReport, noteSpending } from "../record/cost.ts";
import { readHandover } from "./last-message.ts";
import { keepConversation, type Session } from "./session.ts";

/** Brings the record and the Command log up to date with one event of the Session's stream. */
export function noteEvent(session: Session, event: HarnessEvent, progress: Progress): void {
  const { host, open, entry } = session;
  const { driver, recorder, options } = host;
  const { record } = recorder;
  const noteStep = (text: string, logged: boolean): void => {
    const line = clip(oneLine(driver.log.redact(text.slice(0, 2000))), 200);
    open.resume_reason = null;
    if (line && record.activity) record.activity.text = line;
    if (line && logged) driver.log.agent(`${options.harness}: ${line}`);
  };

  switch (event.type) {
    case "conversation":
      return;
    case "model":
      if (!event.name) break;
      entry.model = clip(oneLine(event.name), 200);
      record.model = options.model ?? entry.model;
      break;
    case "said":
      noteStep(readHandover(progress.text)?.words ?? progress.text, !event.continues);
      break;
    case "tool":
      noteStep(event.text, true);
      break;
    case "tool done":
      open.setbacks = null;
      host.madeProgress();
      host.noteFailure(event.output);
      break;
    case "estimate":
      if (Object.values(event.usage).some(Boolean)) noteSpending(entry);
      break;
    case "usage":
      if (event.usage.cost_usd) noteCostReport(entry);
      break;
    case "denied":
      if (!open.denied) {
        driver.log.warn(`${options.harness} was denied permission to use ${event.what}. ${permissionHint(options)}`);
      }
      open.denied = true;
      break;
  }

  if (record.activity) Object.assign(record.activity, { at: timestamp(), tool_running: progress.busy });
  if (progress.conversation && progress.conversation !== entry.conversation) {
    open.previous_conversation = entry.conversation;
    entry.conversation = progress.conversation;
    recorder.save();
    // If the Ledger can't be written now, the end of the launch tries again.
    keepConversation(session).catch(() => {});
  } else {
    recorder.saveSoon();
  }
}

export function permissionHint({ harness }: Options): string {
  return `To allow more, set harness.${harness}.permission_args in config.toml.`;
}
