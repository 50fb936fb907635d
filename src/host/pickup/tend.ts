// This home's open pull requests and questions. One query tells which have changed, and only those are looked at.

import { statSync } from "node:fs";
import { inBatches } from "../../base/batches.ts";
import { Failure, Unavailable } from "../../base/errors.ts";
import { MINUTE } from "../../base/time.ts";
import { readClaims } from "../../claim/refs.ts";
import { optionsFor, requestLike } from "../../command/start/request.ts";
import { ledgerPath } from "../../config/paths.ts";
import { logsDir } from "../../config/places.ts";
import { githubHost, type Settings } from "../../config/settings.ts";
import { restoredEnvironment } from "../../driver/environment.ts";
import type { Options } from "../../driver/options.ts";
import { Cache } from "../../git/cache.ts";
import { type Pulse, readPulses } from "../../github/pulse.ts";
import { latestLedgerNames, peekAtLedger } from "../../ledger/ledger.ts";
import type { Asked, Ending, Ledger } from "../../ledger/schema.ts";
import { msSince, thisMoment } from "../../proc/uptime.ts";
import { answerTo, type Need, needOfPull } from "../../pull/need.ts";
import { MAY_BE_REOPENED_FOR, noteFates } from "../../record/awaiting.ts";
import { withListsLocked } from "../../record/ended-index.ts";
import { repoLogsOf } from "../../record/layout.ts";
import { stoppedShort } from "../../record/schema.ts";
import { isOutOfTending } from "../../run/sessions.ts";
import { endingByLabel } from "../../run/wanted.ts";
import { labellingOf } from "./labelled.ts";
import type { LastTended, Memory } from "./memory.ts";
import { postNotice } from "./notice.ts";
import type { Place, Start, Starter } from "./starter.ts";

/** The pulse misses an edit of an inline comment. */
const LOOK_ANYWAY_AFTER = 15 * MINUTE;
const MOST_DOUBTS = 3;
const LOOKS_AT_ONCE = 4;

interface Tended {
  issue: number;
  ledger: Ledger;
  asked: Asked;
  /** Missing if a crash came before its last Run had a record. */
  ending: Ending | undefined;
  /** When the Ledger was last written. */
  written: number;
}

/** Reads only this host, so that a repository with nothing to tend needs no request. */
export function awaitingIn(repository: string, memory: Memory, settings: Settings): Tended[] {
  const names = latestLedgerNames(repository);
  memory.tended = Object.fromEntries(Object.entries(memory.tended).filter(([issue]) => names.has(Number(issue))));
  return [...names].flatMap(([issue, name]) => {
    const written = statSync(ledgerPath(repository, name), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    const last = memory.tended[issue];
    const isOver = last?.written === written && (last.asked_until ?? Infinity) < Date.now();
    const ledger = isOver ? undefined : peekAtLedger(repository, name);
    const [asked, ending] = [ledger?.asked, ledger?.ended?.ending];
    if (!ledger || asked?.github_host !== githubHost(settings)) return [];
    const isDelivered = Boolean(ledger.pull ?? ledger.question) && !(ending && stoppedShort(ending));
    return (ending?.is_host_trouble ? asked.is_tending : isDelivered) ? { issue, ledger, asked, ending, written } : [];
  });
}

export async function tend(place: Place, awaiting: Tended[], starter: Starter): Promise<void> {
  const idle = awaiting.filter(({ issue }) => starter.openCommandOf(place, issue) === undefined);
  const pulses = await readPulses(
    place.repo,
    idle.map(({ issue, ledger }) => ({ issue, pull: ledger.pull?.number })),
  );
  const repoLogs = repoLogsOf(logsDir(starter.listeners.settings), place.repo.name);
  if (!starter.isDryRun) withListsLocked(repoLogs, () => noteFates(repoLogs, pulses));

  await inBatches(idle, LOOKS_AT_ONCE, async (tended) => {
    const pulse = pulses.get(tended.issue);
    try {
      if (!pulse) throw new Failure("the token may not read it");
      await tendIfChanged(place, tended, pulse, starter);
    } catch (error) {
      // One pull request that can't be read must not keep the rest waiting.
      if (error instanceof Unavailable || !(error instanceof Failure)) throw error;
      starter.listeners.warn(`could not look at ${place.repo.name}#${tended.issue}: ${error.message}`);
    }
  });
}

async function tendIfChanged(place: Place, tended: Tended, pulse: Pulse, starter: Starter): Promise<void> {
  const { issue, written } = tended;
  const last = place.memory.tended[issue];
  const closedUntil = pulse.isMerged ? 0 : (last?.asked_until ?? Date.now() + MAY_BE_REOPENED_FOR);
  const now: LastTended = {
    written,
    pulse: pulse.digest,
    has_conflict: pulse.hasConflict ?? last?.has_conflict ?? false,
    at: thisMoment(),
    doubts: 0,
    tried: last?.tried ?? null,
    refusal: null,
    asked_until: pulse.isOver ? closedUntil : null,
  };
  if (last && !hasChanged(last, now)) {
    if (last.refusal) starter.leave(place, issue, last.refusal);
    return;
  }
  const learnt = pulse.isOver ? {} : await tendOne(place, tended, last, starter);
  if (learnt !== "later") place.memory.tended[issue] = { ...now, ...learnt };
}

async function tendOne(
  place: Place,
  tended: Tended,
  last: LastTended | undefined,
  starter: Starter,
): Promise<Partial<LastTended> | "later"> {
  const { issue, asked, ledger, ending } = tended;
  const request = requestLike(asked, { repository: place.repo.name, issue, hasPull: ledger.pull !== null });
  const options = optionsFor({ ...request, beganFor: "merge" }, starter.listeners.settings, place.repo.name);
  const need = await needOf(place, tended, options);
  if (need === "unsure") return { doubts: (last?.doubts ?? 0) + 1 };
  // The same need after a Run that has left things as they were would start Run after Run.
  const key = `${need?.key} ${ledger.last_seen}`;
  if (!need || (ending && key === last?.tried) || isLeftToPerson(tended, need)) return {};

  const start: Start = {
    place,
    request: { ...request, beganFor: need.cause, lastWord: need.lastWord },
    key,
    env: restoredEnvironment(asked.environment),
  };
  const obstacle = starter.obstacleTo(start);
  if (obstacle) {
    starter.leave(place, issue, obstacle);
    return obstacle === last?.refusal ? { refusal: obstacle } : "later";
  }
  const started = await starter.start(start);
  switch (started.is) {
    case "started":
      return { tried: key };
    case "another's":
      return { asked_until: 0 };
    case "refused":
      await postNotice(place, issue, (await readClaims(place.remote, [issue])).get(issue), started.reason, starter);
      return { refusal: started.reason };
    default:
      return "later";
  }
}

function hasChanged(last: LastTended, now: LastTended): boolean {
  const isSame = last.written === now.written && last.pulse === now.pulse && last.has_conflict === now.has_conflict;
  const isInDoubt = last.doubts > 0 && last.doubts < MOST_DOUBTS;
  return !isSame || isInDoubt || (msSince(last.at) ?? Infinity) > LOOK_ANYWAY_AFTER;
}

async function needOf(place: Place, tended: Tended, options: Options): Promise<Need | "unsure" | undefined> {
  const { repo, repository, remote } = place;
  const { issue: issueNumber, ledger, ending } = tended;
  const { label } = options;
  if (await endingByLabel({ repo, options })) return undefined;
  // A writer may have taken it off, and a bot have put it back.
  if (label && typeof (await labellingOf(repo, label.issue, label.name)) !== "object") return undefined;
  if (ending?.is_host_trouble)
    return { cause: "another try", key: ledger.ended?.command ?? "", lastWord: ledger.tended.last_word };
  if (ledger.question) return answerTo(ledger.question.id, { repo, issueNumber, ledger, options });
  if (!ledger.pull) return undefined;
  const cache = new Cache(remote.context, repo.name, remote);
  return needOfPull({ repo, repository, issueNumber, cache, ledger, options }, ledger.pull.number);
}

/** The Run that found its tending used up has said so on the issue. */
function isLeftToPerson({ ledger, ending }: Tended, { cause, lastWord }: Need): boolean {
  const hasSaidSo = ending?.holds?.some(({ kind }) => kind === "left to a person") ?? false;
  return cause !== "merge" && hasSaidSo && isOutOfTending(ledger, lastWord);
}
