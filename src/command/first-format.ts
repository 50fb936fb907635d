// The one place that knows how release 0.1.0 stored things. It kept in each record what the Ledger now keeps, with
// Holds as prose, and its ledgers were lists of commits.
import * as v from "valibot";
import { readIfPresent } from "../base/files.ts";
import { field } from "../base/json.ts";
import type { Settings } from "../config/settings.ts";
import { digestOf } from "../github/issues.ts";
import { blankLedger } from "../ledger/ledger.ts";
import { Ending, type Finding, type Hold, type Ledger, type RepairNeed } from "../ledger/schema.ts";
import { sectionFor } from "../pull/body.ts";
import { descriptionOf } from "../pull/describe.ts";
import { nothingTried, type Tried } from "../pull/situation.ts";
import { commandLogPath, idsOn, issueInId, issueTextPath, type RepoLogs } from "../record/layout.ts";
import { readOrReport, type StoredCommand } from "../record/reader.ts";
import { currentStage, stoppedShort } from "../record/schema.ts";
import type { Step } from "../run/state.ts";
import { NO_HANDOVER } from "../session/handover.ts";
import { OpenSession } from "../session/session.ts";

const text = v.string();
const maybeText = v.nullable(text);
const texts = v.array(text);
const number = v.number();

const OldState = v.looseObject({
  options: v.looseObject({ flags: texts, pass_env: texts, ci: v.looseObject({}) }),
  branch: text,
  pull_number: v.nullable(number),
  head: maybeText,
  summary: text,
  session: v.nullable(
    v.object({ ...OpenSession.entries, stage: v.picklist(["implement", "Repair", "Security review"]) }),
  ),
  repair: v.nullable(
    v.variant("cause", [
      v.object({ cause: v.literal("red CI"), commit: text, failing: texts }),
      v.object({ cause: v.literal("conflict"), commit: text, name: text }),
    ]),
  ),
  repairs: number,
  rerun: v.nullable(
    v.object({
      commit: text,
      failing: texts,
      runs: v.array(v.object({ id: number, attempt: number })),
      asked: v.boolean(),
    }),
  ),
  checks_restarted_on: maybeText,
  reviewed: maybeText,
  holds: texts,
  enqueued: maybeText,
  ending: v.nullable(Ending),
});
type OldState = v.InferOutput<typeof OldState>;
type OldCommand = StoredCommand & { state: OldState };

/** Where a Ledger belongs. `base` is only for one that has to be made. */
export interface IssueBranch {
  repoLogs: RepoLogs;
  issue: number;
  branch: string;
  base: string;
}

export function isFirstFormat(raw: unknown): boolean {
  return v.is(OldState, field(raw, "driver"));
}

export function isFirstFormatLedger(ledger: string): boolean {
  return /^(([\da-f]{40,64}|pushed)\r?\n)+$/.test(ledger);
}

export function recordFromFirstFormat(command: StoredCommand, { ci, merge, review, pickup }: Settings): unknown {
  const state = v.parse(OldState, command.raw.driver);
  const { options } = state;
  const { hold_labels, protected_paths } = merge;
  const driver = {
    ...state,
    options: {
      ...options,
      hold_labels,
      protected_paths,
      extra_args: [],
      mcp_servers: [],
      ci: { ...options.ci, ignore: ci.ignore },
      continue: options.flags.includes("--continue"),
      force: false,
      began_for: "a person",
      label: null,
      last_word: 0,
      lease_minutes: pickup.lease_minutes,
      budget: {},
      review,
      comments: false,
      setup: null,
      instructions: null,
      branch_prefix: "",
      sign_off: false,
      reviewers: [],
      // It goes on as it began: unconfined, and with every variable but the token.
      sandbox: { enabled: false, read: [], write: [], caches: [] },
      pass_env: [...options.pass_env, "*"],
    },
    withheld: [],
    lacks_claim: false,
    setup_failure: null,
    issue: { digest: issueOf(command)?.digest ?? "", updated_at: "", last_comment: 0, comments_left_out: 0 },
    step: stepOf({ ...command, state }),
    tried: triedOf(state),
    logged_out: 0,
  };
  return { ...command.raw, driver };
}

export function ledgerFromFirstFormat(place: IssueBranch, oldLedger: string): Ledger {
  const entries = oldLedger.split(/\r?\n/).filter(Boolean);
  const ledger: Ledger = {
    ...blankLedger(place.repoLogs.repository, place.branch, place.base),
    made: entries.filter((entry) => entry !== "pushed"),
    on_github: entries.includes("pushed"),
  };
  const commands = oldCommandsOf(place);
  const last = commands.at(-1);
  if (!last) return ledger;

  const whole = { ...ledger, ...workOf(commands, last), ...pullOf(commands, last), ...holdsOf(commands) };
  if (!whole.pull || !whole.description[0]?.posted) return whole;
  const section = sectionFor(descriptionOf({ ledger: whole, issueNumber: place.issue }));
  return { ...whole, posted: { title: whole.title, section } };
}

/** Oldest first. */
function oldCommandsOf({ repoLogs, issue, branch }: IssueBranch): OldCommand[] {
  return idsOn(repoLogs, [])
    .filter((id) => issueInId(id) === issue)
    .flatMap((id) => readOrReport({ repoLogs, id }, []) ?? [])
    .filter(({ raw }) => isFirstFormat(raw))
    .map((command) => ({ ...command, state: v.parse(OldState, command.raw.driver) }))
    .filter(({ state }) => state.branch === branch)
    .sort((a, b) => a.record.started_at.localeCompare(b.record.started_at));
}

function stepOf({ record, state }: OldCommand): Step {
  if (state.ending) return { at: "end", ending: state.ending };
  const stage = currentStage(record)?.name ?? "implement";
  const at = stage === "Resume" ? state.session?.stage : stage;
  let session = state.session?.stage === at ? state.session : null;
  // It finished before there were Handovers, and nothing has been made of its words yet.
  if (session && session.result !== null && at !== "Security review") {
    const asking = { resume_reason: NO_HANDOVER.reason, told: [...session.told, NO_HANDOVER.name] };
    session = { ...session, ...asking, earlier_words: session.result, result: null };
  }
  const need = needOf(state);
  if (at === "implement" || at === "Security review") return { at, session };
  if (at === "Repair" && need) return { at, need, session };
  return at === "pull request" ? { at: "publish" } : { at: "watch", waited_seconds: 0 };
}

function needOf({ repair }: OldState): RepairNeed | null {
  return repair?.cause === "red CI" ? { ...repair, red_on_base: false } : repair;
}

function triedOf({ repairs, rerun }: OldState): Tried {
  if (!rerun) return { ...nothingTried(), repairs };
  const reruns = rerun.runs.map((run) => ({ ...run, request: rerun.asked ? "accepted" : "planned" }) as const);
  const in_vain = { commit: rerun.commit, failing: rerun.failing, said: "see its Session log" };
  return { ...nothingTried(), repairs, reruns, in_vain };
}

/** Work that was taken past `implement` counts as done. */
function workOf(commands: OldCommand[], last: OldCommand): Partial<Ledger> {
  const isPast = ({ record }: OldCommand): boolean =>
    record.stages.some(({ name }) => name !== "implement" && name !== "Resume");
  const { record, state } = last;
  const id = record.sessions?.find(({ kind }) => kind === "implement")?.conversation;
  const reported = state.session?.reported ?? record.sessions?.[0]?.usage;
  const done = commands.findLast(isPast);
  const need = needOf(state);
  const repair = state.session?.stage === "Repair" && need ? { need, began_on: state.session.began_on } : null;
  const wasPosted = done?.record.stages.some(({ name }) => name === "CI watch") ?? false;
  return {
    base: record.base_branch,
    issue: issueOf(last),
    conversation: id && reported ? { harness: record.harness, id, reported } : null,
    work: done ? "done" : null,
    unpushed: done === last && state.head === null,
    unfinished: done === last ? repair && { kind: "Repair", ...repair, conversation: null } : { kind: "implement" },
    reviewed: state.reviewed,
    title: record.issue.title,
    agent: `Harness: ${record.harness} · Model: ${record.model ?? "default"} · Effort: ${record.effort ?? "default"}`,
    description: done ? [{ session: done.id, text: done.state.summary, posted: wasPosted }] : [],
  };
}

function pullOf(commands: OldCommand[], { record, state }: OldCommand): Partial<Ledger> {
  const head = commands.findLast((command) => command.state.head)?.state.head ?? null;
  const failing = commands.flatMap(({ state }) => (state.repair?.cause === "red CI" ? state.repair.failing : []));
  const { pull_number: number, enqueued: commit } = state;
  return {
    ...(head && { on_github: true, head, delivered: head, received: { [state.branch]: [head] } }),
    pull: number !== null && record.pull_request ? { number, url: record.pull_request } : null,
    // It marked any draft ready until it had begun to watch CI, and made one whenever it stopped short.
    drafted: stoppedShort(record) || !record.stages.some(({ name }) => name === "CI watch"),
    restarted_on: state.checks_restarted_on,
    red: [...new Set(failing)].map((name) => ({ name, origin: null, was: "failed" })),
    enqueued: commit ? { commit, confirmed: true, approved: false } : null,
    ended: record.outcome && state.ending ? { command: "", ending: state.ending } : null,
  };
}

function holdsOf(commands: OldCommand[]): Partial<Ledger> {
  const prose = commands.flatMap(({ state }) => state.holds);
  const retargetedFrom = prose.flatMap((hold) => /retargeted from (\S+)/.exec(hold)?.[1] ?? [])[0];
  const security = [...new Set(prose.filter((hold) => hold.startsWith("the Security review")))];
  return {
    first_base: retargetedFrom ?? commands.at(-1)?.record.base_branch,
    holds: security.map((reason): Hold => ({ kind: "Security finding", reason })),
    findings: commands.flatMap(openFindingsOf),
  };
}

/** Their details were only ever in the Command log. */
function openFindingsOf(command: OldCommand): Finding[] {
  const lines = (readIfPresent(commandLogPath(command)) ?? "").matchAll(/^[\d:]+ Finding \((\w+), open\): (.*)/gm);
  return [...lines].map(([, severity = "", summary = ""]) => ({
    severity,
    summary,
    commit: command.state.reviewed ?? "",
  }));
}

/** The text begins with the title and the body, and the comments follow. */
function issueOf(command: StoredCommand): Ledger["issue"] {
  const text = readIfPresent(issueTextPath(command));
  if (text === undefined) return null;
  const [own = ""] = text.slice("# ".length).split(/\n\n## Comment by \S+\n\n/, 1);
  return { text, updated_at: "", digest: digestOf({ title: own, body: "" }) };
}
