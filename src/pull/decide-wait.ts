// How long each thing is waited for, before it is left to a person.
import { count, someOf } from "../base/text.ts";
import { MINUTE } from "../base/time.ts";
import type { Check } from "../github/attempts.ts";
import type { Verdict } from "../github/verdict.ts";
import { type Action, isGraceOver, isStalled, type Situation } from "./situation.ts";
import { held } from "./ways-out.ts";

/** A check that can't be read may be running all the while. */
const GRACE_PERIODS_FOR_UNSEEN = 30;

export function waitForCi(situation: Situation, verdict: Verdict): Action {
  const awaited = whatIsAwaited(verdict);
  // After a long Restore the time is up at once, but the checks still get their grace period.
  if (awaited && isGraceOver(situation)) {
    if (
      verdict.running.length === 0 &&
      isStalled(situation, verdict.awaitsUnseen ? GRACE_PERIODS_FOR_UNSEEN : undefined)
    ) {
      return unfinished(`CI has come to a halt, waiting for ${awaited}`);
    }
    if (isOverdue(situation)) return unfinished(`${timeIsUp(situation)}; still waiting for ${awaited}`);
  }
  return { do: "wait", for: awaited || "the grace period, in case more checks appear", in: "CI watch" };
}

export function waitForGitHub(situation: Situation, toDoWhat: string): Action {
  if (!isOverdue(situation)) return { do: "wait", for: `GitHub ${toDoWhat}`, in: "CI watch" };
  const reason = `${timeIsUp(situation)}; still waiting for GitHub ${toDoWhat}`;
  return { do: "doubt", ending: held([{ kind: "unknown", reason }]) };
}

export function isOverdue({ elapsed, options }: Situation): boolean {
  return elapsed.waited > options.ci.timeout_minutes * MINUTE;
}

export function unfinished(reason: string): Action {
  return { do: "end", ending: held([{ kind: "unfinished CI", reason }]) };
}

export function namesOf(checks: Check[]): string {
  return someOf(checks.map(({ name }) => name));
}

function timeIsUp({ options }: Situation): string {
  return `CI did not finish within ${options.ci.timeout_minutes} min (ci.timeout_minutes)`;
}

function whatIsAwaited({ running, waiting, missing, unreadable, awaitsUnseen }: Verdict): string {
  const parts = [
    running.length > 0 && `${count(running.length, "check")} to finish (${namesOf(running)})`,
    waiting.length > 0 && `the approval of ${count(waiting.length, "job")} (${namesOf(waiting)})`,
    missing.length > 0 && `${count(missing.length, "required check")} to appear (${someOf(missing, 20)})`,
    unreadable.length > 0 && `${unreadable.join(" and ")} to be readable (the token lacks that permission)`,
    awaitsUnseen && "GitHub to say that every check has passed (this token can read only Actions and statuses)",
  ];
  return parts.filter(Boolean).join(", and ");
}
