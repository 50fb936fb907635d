// What the Status comment says. Anyone who can see the issue reads it, so nothing of this host's own goes in. Pure.

import { homedir } from "node:os";
import { clip, oneLine } from "../base/text.ts";
import { home } from "../config/paths.ts";
import { defuseComment } from "../pull/defuse.ts";
import { costInWords } from "../record/cost.ts";
import { type CommandRecord, currentStage, type StageName } from "../record/schema.ts";

const LONGEST_CAUSE = 2000;
const QUOTED_PATH = /(?<=(['"`]))~?\/[^\n/'"`]+\/[^\n'"`]+(?=\1)/g;
/** Also after a scheme with no host, or a compiler's flag. */
const LOCAL_PATH =
  /(?:(?<![\w/.~-])(?:\w{1,20}:\/\/)?|(?<=(?:^|\s)-[A-Za-z]))(?:~(?:[a-z_][\w.-]*)?|\/[^\s/'"`,;:()]+)(?:\/[^\s'"`,;()]*[^\s'"`,;().:])+/g;
/** How a cause words a cap that was reached: one of thirdshift's own, or the Harness's. */
const SPENDING = /has spent (?:(?:\$[\d.]+|\d+ tokens)\b.*? is \$?[\d.]*\d|what its flags allow \(.*\))/gs;

const DOING: Partial<Record<StageName, string>> = {
  queued: "It waits for its turn.",
  setup: "The repository's setup command is running.",
  implement: "An agent is implementing it.",
  Resume: "An agent is going on with its work.",
  "Security review": "Another agent is reviewing the change.",
  "pull request": "The work is being pushed.",
  "CI watch": "The checks are being watched.",
  Repair: "An agent is repairing the pull request.",
  Revision: "An agent is answering feedback.",
  attached: "A person is working with the agent.",
  "Self-merge": "The pull request is about to be merged.",
};

const WHAT_TO_DO: Record<string, string> = {
  "ready for review":
    "Review it. The next Run answers your review, and any comment with a line that starts with `/thirdshift`.",
  "review required":
    "Look it over. The next Run answers your review, and any comment with a line that starts with `/thirdshift`.",
  "needs answer": "Answer the agent's question in a comment here. The next Run goes on with that.",
};

const UNPOSTED = "The agent's question could not be posted here. `thirdshift show` on its host has it.";

export function statusText(record: CommandRecord, isPrivate: boolean, isQuestionUnposted = false): string {
  const { outcome, suspended, pull_request, next_step } = record;
  const stage = currentStage(record)?.name ?? "implement";
  const state = outcome ?? (suspended ? `paused at ${stage}` : stage);
  const doing = suspended ? "It goes on once it is restored on its host." : DOING[stage];
  const byLabel = record.began_for === "label" ? "take the label off and set it again, or " : "";
  const paragraphs = [
    `**thirdshift: ${state}**`,
    outcome ? causeOf(record, isPrivate) : doing,
    outcome === "needs answer" && isQuestionUnposted && UNPOSTED,
    pull_request && `Pull request: ${pull_request}`,
    outcome && (WHAT_TO_DO[outcome] ?? (next_step && `To go on, ${byLabel}run: ${asText(withoutPaths(next_step))}`)),
    isPrivate && `<sub>${footerOf(record)}</sub>`,
  ];
  return paragraphs.filter(Boolean).join("\n\n");
}

/** For an issue that Pickup can't take as things stand. */
export function noticeText(reason: string): string {
  return `**thirdshift: not started**\n\n${asText(`Why: ${clip(withoutPaths(reason), LONGEST_CAUSE)}`)}`;
}

function causeOf({ outcome, cause, holds = [], sessions, hostname }: CommandRecord, isPrivate: boolean): string {
  if (!cause || outcome === "needs answer") return "";
  // It may quote the reviewer.
  if (outcome === "failed" && sessions?.at(-1)?.kind.startsWith("security-review")) {
    return "It failed in or after the Security review. The cause is in `thirdshift show` on its host.";
  }
  const secret = holds.filter(({ kind }) => kind === "Security finding").map(({ reason }) => reason);
  const told = secret.reduce(
    (text, reason) => text.replace(reason, "the Security review needs a person's look"),
    cause,
  );
  const text = clip(withoutPaths(isPrivate ? told : withoutHostAndCost(told, hostname)), LONGEST_CAUSE);
  return asText(`Why: ${text}`);
}

/** Programs name the host with its domain or without, whichever way it knows itself. */
function withoutHostAndCost(text: string, hostname: string): string {
  const name = RegExp.escape(hostname.replace(/\..*/, ""));
  const ownName = new RegExp(`(?<![\\w-])${name}(?:\\.[\\w-]+)*(?![\\w-])`, "gi");
  return text.replace(SPENDING, "has used up its budget").replace(ownName, "its host");
}

function footerOf({ outcome, hostname, sessions }: CommandRecord): string {
  const cost = outcome && costInWords(sessions);
  return asText(`On ${hostname}${cost ? ` · ${cost}` : ""}`);
}

/** The home is looked for by name too, since its path may have spaces in it. */
function withoutPaths(text: string): string {
  const homes = [home(), homedir()].filter((path) => path.length > 1);
  return homes
    .reduce((rest, path) => rest.replaceAll(`${path}/`, "~/"), text)
    .replace(QUOTED_PATH, "(a local path)")
    .replace(LOCAL_PATH, "(a local path)");
}

function asText(text: string): string {
  return defuseComment(oneLine(text).replace(/[\\`[\]<]/g, "\\$&"));
}
