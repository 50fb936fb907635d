import { existsSync } from "node:fs";
import { count, oneLine, plainText, shellQuote } from "../base/text.ts";
import { formatDuration } from "../base/time.ts";
import { costInWords, totalUsage } from "../record/cost.ts";
import { issueLabel, type Session, stoppedShort } from "../record/schema.ts";
import { answerStep, stepOn } from "./next-step.ts";
import { agentOf, noteOn, stateOf } from "./phrases.ts";
import type { Command } from "./schema.ts";
import { pad, type Screen, widest, wrap } from "./terminal.ts";

const LABEL_WIDTH = 14;
const LONGEST_BAR = 40;

/** Everything about one Command, for `show`. */
export function detailLines(command: Command, commandLog: string, screen: Screen): string[] {
  const [state, note] = [stateOf(command), noteOn(command)];
  const fact = (label: string, value: string | null | undefined): string[] =>
    value ? [pad(label, LABEL_WIDTH) + wrap(oneLine(value), screen.width, LABEL_WIDTH)] : [];
  // Paths and commands are for copying, so they are never broken across lines.
  const verbatim = (label: string, value: string | null | undefined): string[] =>
    value ? [pad(label, LABEL_WIDTH) + oneLine(value)] : [];
  const part = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? ["", screen.paint("bold", title), ...lines] : [];
  const repairs = command.stages.filter(({ purpose }) => purpose);
  const restores = (command.restores ?? []).map(({ at, stage, reason }) =>
    oneLine(`${clock(at)} at ${stage}${reason ? ` (${reason})` : ""}`),
  );

  return [
    wrap(screen.paint("bold", oneLine(`${issueLabel(command)} ${command.issue.title}`)), screen.width),
    pad("State", LABEL_WIDTH) + screen.paint(state.colour, state.text),
    ...fact(command.state === "live" ? "Now" : "Cause", note?.text),
    ...fact("Command", `${command.id} on ${command.hostname}`),
    ...fact("Harness", agentOf(command)),
    ...fact("Sandbox", command.confined ? "confined" : "not confined"),
    ...fact("Started", clock(command.started_at)),
    ...fact("Total", totalOf(command)),
    ...part("Failing output", quoted(command.failing_output)),
    ...part("The agent said", quoted(command.explanation)),
    ...part("Stages", timeline(command, screen)),
    ...part(
      "Repairs",
      repairs.flatMap(({ purpose }, at) => fact(`repair-${at + 1}`, purpose && `for ${purpose}`)),
    ),
    ...part(
      "Sessions",
      (command.sessions ?? []).flatMap((session) => fact(oneLine(session.kind), sessionInWords(session))),
    ),
    ...part("Restores", restores),
    ...part("Left behind", [
      ...verbatim("Pull request", command.pull_request),
      ...verbatim(
        "Issue branch",
        (command.branch_deleted ?? command.outcome === "merged") ? null : command.issue_branch,
      ),
      ...verbatim("Workspace", command.workspace && existsSync(command.workspace) ? command.workspace : null),
      ...verbatim("Command log", commandLog),
      ...verbatim("Session log", command.session_log),
    ]),
    ...part(
      "Next",
      [nextStep(command)].flatMap((step) => (step ? oneLine(stepOn(command.host, step)) : [])),
    ),
  ];
}

/** Others' text, which must not pass for a part of this page. */
function quoted(text: string | null | undefined): string[] {
  return text
    ? plainText(text)
        .split("\n")
        .map((line) => `> ${line}`.trimEnd())
    : [];
}

function timeline(command: Command, screen: Screen): string[] {
  // Nothing tells when a Command died, so its last stage has no length, even once it has been stopped.
  const end = command.state === "live" ? Date.now() : Date.parse((!command.suspended && command.ended_at) || "");
  const stages = command.stages.map(({ name, began_at }, index) => {
    const next = command.stages[index + 1];
    return { name: oneLine(name), ms: (next ? Date.parse(next.began_at) : end) - Date.parse(began_at) };
  });
  const longest = Math.max(1, ...stages.map(({ ms }) => ms || 0));
  const nameWidth = Math.max(LABEL_WIDTH, widest(stages.map(({ name }) => name)) + 2);
  const room = Math.max(1, Math.min(LONGEST_BAR, (screen.width ?? Infinity) - nameWidth - 13));

  return stages.map(({ name, ms }) => {
    if (Number.isNaN(ms)) return pad(name, nameWidth) + (command.suspended ? "died" : command.state).padStart(11);
    const bar = "█".repeat(Math.max(0, Math.round((ms / longest) * room))) || "▏";
    return `${pad(name, nameWidth)}${formatDuration(ms).padStart(11)}  ${screen.paint("dim", bar)}`;
  });
}

function totalOf({ started_at, ended_at, state, sessions = [] }: Command): string {
  const end = state === "live" ? Date.now() : Date.parse(ended_at ?? "");
  const parts = [
    end > 0 && formatDuration(end - Date.parse(started_at)),
    count(sessions.length, "Session"),
    sessions.length > 0 && spending(sessions),
  ];
  return parts.filter(Boolean).join(" · ");
}

function sessionInWords(session: Session): string {
  const { model, resumes } = session;
  return [model, spending([session]), resumes > 0 && count(resumes, "Resume")].filter(Boolean).join(" · ");
}

function spending(sessions: Session[]): string {
  const usage = totalUsage(sessions);
  const cached = usage.cached_tokens > 0 ? `, ${grouped(usage.cached_tokens)} cached` : "";
  const tokens = `${grouped(usage.input_tokens)} tokens in${cached}, ${grouped(usage.output_tokens)} out`;
  return [tokens, costInWords(sessions)].filter(Boolean).join(" · ");
}

function nextStep({ state, id, next_step, outcome, pull_request, issue, home_id }: Command): string | null {
  if (state === "live") return `thirdshift logs --follow ${shellQuote(id)}`;
  if (state !== "ended") return `thirdshift ${home_id ? "restore" : "stop"} ${shellQuote(id)}`;
  if (outcome === "needs answer") return answerStep(id);
  if (next_step || outcome === "merged") return next_step ?? null;
  return stoppedShort({ outcome }) ? `thirdshift ${shellQuote(issue.url)}` : `Review ${pull_request}`;
}

function grouped(number: number): string {
  return String(number).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** In the host's own zone. */
function clock(time: string): string {
  const date = new Date(time);
  return `${date.toDateString()} ${date.toTimeString().slice(0, 8)}`;
}
