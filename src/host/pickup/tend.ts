// This home's open pull requests and questions. One query tells which have changed, and only those are looked at.

import { statSync } from "node:fs";
import { inBatches } from "../../base/batches.ts";
import { Failure, Unavailable } from "../../base/errors.ts";
import { MINUTE } from "../../base/time.ts";
import { optionsFor, requestLike } from "../../command/start/request.ts";
import { ledgerPath } from "../../config/paths.ts";
import { githubHost, type Settings } from "../../config/settings.ts";
import { restoredEnvironment } from "../../driver/environment.ts";
import type { Options } from "../../driver/options.ts";
import { Cache } from "../../git/cache.ts";
import { digestOf, readIssue } from "../../github/issues.ts";
import { type Pulse, readPulses } from "../../github/pulse.ts";
import { latestLedgerNames, peekAtLedger } from "../../ledger/ledger.ts";
import type { Asked, Ending, Ledger } from "../../ledger/schema.ts";
import { msSince, thisMoment } from "../../proc/uptime.ts";
import type { Delivery } from "../../pull/delivery.ts";
import { trustedEdit } from "../../pull/feedback/read.ts";
import { type Need, needOfPull } from "../../pull/need.ts";
import { readAnswers } from "../../pull/question.ts";
import { stoppedShort } from "../../record/schema.ts";
import { isOutOfTending } from "../../run/sessions.ts";
import { endingByLabel } from "../../run/wanted.ts";
import type { LastLook, Memory } from "./memory.ts";
import type { Site, Start, Starter } from "./starter.ts";

/** The pulse misses an edit of an inline comment. */
const LOOK_ANYWAY_AFTER = 15 * MINUTE;
const MOST_DOUBTS = 3;
const LOOKS_AT_ONCE = 4;

interface Tended {
  issue: number;
  ledger: Ledger;
  asked: Asked;
  ending: Ending;
  /** When the Ledger was last written. */
  written: number;
}

/** Reads only this host, so that a repository with nothing to tend needs no request. */
export function awaitingIn(repository: string, memory: Memory, settings: Settings): Tended[] {
  const names = latestLedgerNames(repository);
  memory.looks = Object.fromEntries(Object.entries(memory.looks).filter(([issue]) => names.has(Number(issue))));
  return [...names].flatMap(([issue, name]) => {
    const written = statSync(ledgerPath(repository, name), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    const last = memory.looks[issue];
    const ledger = last?.is_over && last.written === written ? undefined : peekAtLedger(repository, name);
    const [asked, ending] = [ledger?.asked, ledger?.ended?.ending];
    if (!ledger || !ending || asked?.github_host !== githubHost(settings)) return [];
    const isDue = ending.is_hosts ? asked.is_tending : !stoppedShort(ending) && (ledger.pull ?? ledger.question);
    return isDue ? { issue, ledger, asked, ending, written } : [];
  });
}

export async function tend(site: Site, awaiting: Tended[], starter: Starter): Promise<void> {
  const idle = awaiting.filter(({ issue }) => starter.openCommandOf(site, issue) === undefined);
  const subjects = idle.map(({ issue, ledger }) => ({ issue, pull: ledger.pull?.number }));
  const pulses = await readPulses(site.repo, subjects);
  await inBatches(idle, LOOKS_AT_ONCE, async (tended) => {
    const pulse = pulses.get(tended.issue);
    // One pull request that can't be read must not keep the rest waiting.
    await (pulse && tendOne(site, tended, pulse, starter))?.catch((error) => {
      if (error instanceof Unavailable || !(error instanceof Failure)) throw error;
      starter.listeners.warn(`could not look at ${site.repo.name}#${tended.issue}: ${error.message}`);
    });
  });
}

async function tendOne(site: Site, tended: Tended, pulse: Pulse, starter: Starter): Promise<void> {
  const { issue, asked, written } = tended;
  const last = site.memory.looks[issue];
  const look: LastLook = {
    ...{ written, pulse: pulse.digest, at: thisMoment(), doubts: 0, tried: last?.tried ?? null, is_over: pulse.isOver },
    has_conflict: pulse.hasConflict ?? last?.has_conflict ?? false,
  };
  if (last && !hasChanged(last, look)) return;

  const request = { ...requestLike(asked, site.repo.name, issue), label: asked.label };
  const options = optionsFor({ ...request, beganFor: "merge" }, starter.listeners.settings, site.repo.name);
  const need = look.is_over ? undefined : await needOf(site, tended, options);
  if (need === "unsure") look.doubts = (last?.doubts ?? 0) + 1;
  if (typeof need === "object" && need.key !== look.tried && !isLeftToPerson(tended, need)) {
    const start: Start = {
      ...{ site, key: need.key, env: restoredEnvironment(asked.environment) },
      request: { ...request, beganFor: need.cause, lastWord: need.lastWord },
    };
    const obstacle = starter.obstacleTo(start);
    if (obstacle) starter.leave(site, issue, obstacle);
    const started = obstacle ? undefined : await starter.start(start);
    if (started?.is === "started") look.tried = need.key;
    else if (started?.is !== "refused" && started?.is !== "another's") return;
  }
  site.memory.looks[issue] = look;
}

function hasChanged(last: LastLook, now: LastLook): boolean {
  const isSame = last.written === now.written && last.pulse === now.pulse && last.has_conflict === now.has_conflict;
  const isInDoubt = last.doubts > 0 && last.doubts < MOST_DOUBTS;
  return !isSame || isInDoubt || (msSince(last.at) ?? Infinity) > LOOK_ANYWAY_AFTER;
}

async function needOf(site: Site, tended: Tended, options: Options): Promise<Need | "unsure" | undefined> {
  const { repo, repository, remote } = site;
  const { issue: issueNumber, ledger, ending } = tended;
  if (await endingByLabel({ repo, options })) return undefined;
  if (ending.is_hosts)
    return { cause: "another try", key: ledger.ended?.command ?? "", lastWord: ledger.tended.last_word };
  if (ledger.question) return answerTo(ledger.question.id, { repo, issueNumber, ledger, options });
  const cache = new Cache(remote.context, repo.name, remote);
  return ledger.pull
    ? needOfPull({ repo, repository, issueNumber, cache, ledger, options }, ledger.pull.number)
    : undefined;
}

/** A writer may also answer by rewriting the issue. */
async function answerTo(
  question: string,
  asking: Pick<Delivery, "repo" | "issueNumber" | "ledger" | "options">,
): Promise<Need | undefined> {
  const issue = await readIssue(asking.repo, asking.issueNumber);
  const isEdited = digestOf(issue) !== asking.ledger.issue?.digest;
  const edit = isEdited ? await trustedEdit(asking, issue) : undefined;
  const words = [...(await readAnswers(asking)).map(({ id }) => id), ...(edit ? [edit.digest] : [])].join();
  return words ? { cause: "answer", key: `${question} ${words}`, lastWord: Bun.hash.crc32(words) } : undefined;
}

/** The Run that found its tending used up has said so on the issue. */
function isLeftToPerson({ ledger, ending }: Tended, { cause, lastWord }: Need): boolean {
  const hasSaidSo = ending.holds?.some(({ kind }) => kind === "left to a person") ?? false;
  return cause !== "merge" && hasSaidSo && isOutOfTending(ledger, lastWord);
}
