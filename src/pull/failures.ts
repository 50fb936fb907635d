// What a Repair is told of the checks that failed.
import { clip, oneLine, plainText, someOf } from "../base/text.ts";
import { type Check, latestAttempts } from "../github/attempts.ts";
import { readChecks } from "../github/checks.ts";
import { readJobLog } from "../github/job-log.ts";
import type { Delivery } from "./delivery.ts";
import { findPull } from "./fate.ts";

/** How many failures a prompt describes in full, and the characters that they share. */
const MOST_DESCRIBED = 8;
const LOG_BUDGET = 40_000;

type Reading = Pick<Delivery, "driver" | "repo" | "ledger">;

export async function describeFailures(reading: Reading, commit: string, names: string[]): Promise<string> {
  const checks = await readChecks(reading.repo, commit, (await findPull(reading))?.merge_commit_sha);
  // By its result, which a job has even while its workflow runs. A cancelled one has little to tell, so it comes last.
  const described = latestAttempts(checks)
    .filter(({ name, state }) => names.includes(name) && state !== "passed")
    .sort((a, b) => Number(a.result === "cancelled") - Number(b.result === "cancelled"))
    .slice(0, MOST_DESCRIBED);
  const room = Math.floor(LOG_BUDGET / Math.max(described.length, 2));
  const sections = await Promise.all(described.map((check) => describeFailure(reading, check, room)));
  return [`Failing: ${oneLine(someOf(names, 100))}`, ...sections].join("\n\n");
}

async function describeFailure({ repo, driver }: Reading, check: Check, room: number): Promise<string> {
  const details = clip(plainText(check.details), Math.floor(room / 4));
  const log = check.jobId === null ? "" : await readJobLog(repo, check.jobId, room - details.length, driver.signal);
  return [oneLine(`## ${check.name} (${check.result}) ${check.url ?? ""}`), details, log].filter(Boolean).join("\n");
}
