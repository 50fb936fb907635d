import { messageOf, Unavailable } from "../../base/errors.ts";
import type { Driver } from "../../driver/driver.ts";
import { isHostTrouble } from "../../run/pause.ts";
import type { Because, Reply } from "../background.ts";
import { Blocked, HasSubIssues } from "./blocked.ts";
import { ClaimedElsewhere, ClaimsRefused } from "./claiming.ts";
import { RunningHere } from "./start.ts";

export function refusalFor(error: unknown, { log }: Driver): Reply {
  const subIssues = error instanceof HasSubIssues ? error.subIssues : undefined;
  return { result: "refused", reason: log.redact(messageOf(error)), because: becauseOf(error), subIssues };
}

function becauseOf(error: unknown): Because | undefined {
  if (error instanceof Blocked) return "blocker";
  if (error instanceof RunningHere) return "lock";
  if (error instanceof ClaimedElsewhere) return "Claim";
  if (error instanceof ClaimsRefused) return "repository";
  if (isHostTrouble(error)) return "host";
  return error instanceof Unavailable ? "GitHub" : undefined;
}
