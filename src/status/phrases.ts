import { oneLine } from "../base/text.ts";
import { formatDuration, MINUTE, SECOND } from "../base/time.ts";
import { succeeded } from "../record/schema.ts";
import type { Command } from "./schema.ts";
import type { Colour } from "./terminal.ts";

const LONG_SILENCE = 5 * MINUTE;

export interface Phrase {
  text: string;
  colour?: Colour;
}

export function agentOf({ harness, model, effort }: Command): string {
  return oneLine([harness, model, effort].filter(Boolean).join(" · "));
}

export function stateOf(command: Command): Phrase {
  const stage = oneLine(command.stage?.name ?? "start");
  switch (command.state) {
    case "live":
      if (!command.stage) return { text: "starting", colour: "green" };
      return { text: `${stage} · ${formatDuration(command.stage.age_seconds * SECOND)}`, colour: "green" };
    case "died":
      return { text: `died at ${stage}`, colour: "red" };
    case "ended": {
      const text = `${oneLine(command.outcome ?? "ended")} · ${since(command.ended_at ?? command.started_at)} ago`;
      return { text, colour: succeeded(command.outcome) ? undefined : command.outcome === "failed" ? "red" : "yellow" };
    }
    default:
      return { text: `${oneLine(command.state)} at ${stage}`, colour: "yellow" };
  }
}

/** The one thing most worth knowing beyond the state, if there is one. */
export function noteOn(command: Command): Phrase | undefined {
  const { state, state_reason, cause, waiting, activity } = command;
  if (state !== "live") {
    const text = oneLine((state === "ended" ? cause : state_reason) ?? "");
    return text ? { text, colour: "dim" } : undefined;
  }
  if (state_reason) return { text: oneLine(state_reason), colour: "yellow" };
  if (waiting) {
    const left = waiting.until ? ` (${formatDuration(Date.parse(waiting.until) - Date.now() + SECOND)} left)` : "";
    const reason = oneLine(waiting.reason);
    // A wait with an end is a setback; one for something is the ordinary course of a Run.
    return reason.startsWith("for ")
      ? { text: `waiting ${reason}`, colour: "dim" }
      : { text: `waiting${left}: ${reason}`, colour: "yellow" };
  }
  if (!activity) return undefined;
  const text = oneLine(activity.text);
  if (Date.now() - Date.parse(activity.at) < LONG_SILENCE) return { text, colour: "dim" };
  if (activity.tool_running) return { text: `running for ${since(activity.at)}: ${text}`, colour: "dim" };
  return { text: `silent for ${since(activity.at)}, after: ${text}`, colour: "yellow" };
}

function since(time: string): string {
  return formatDuration(Date.now() - Date.parse(time));
}
