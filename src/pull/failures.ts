// What a Repair, or a person, is told of the checks that failed.
import { join } from "node:path";
import { makeFolder, removeTree } from "../base/files.ts";
import { clip, oneLine, plainText, someOf } from "../base/text.ts";
import { givenPath } from "../config/paths.ts";
import { type Check, latestAttempts } from "../github/attempts.ts";
import { readChecks } from "../github/checks.ts";
import { readJobLog } from "../github/job-log.ts";
import type { Delivery } from "./delivery.ts";
import { findPull } from "./fate.ts";

/** How many failures are described, and the characters that they share. */
const EXTENTS = {
  "with whole logs": { most: 8, budget: 40_000 },
  "in brief": { most: 2, budget: 4000 },
};

type Reading = Pick<Delivery, "driver" | "repo" | "ledger">;

export async function describeFailures(
  reading: Reading,
  commit: string,
  names: string[],
  extent: keyof typeof EXTENTS,
): Promise<string> {
  const { most, budget } = EXTENTS[extent];
  const checks = await readChecks(reading.repo, commit, (await findPull(reading))?.merge_commit_sha);
  // By its result, which a job has even while its workflow runs. A cancelled one has little to tell, so it comes last.
  const described = latestAttempts(checks)
    .filter(({ name, state }) => names.includes(name) && state !== "passed")
    .sort((a, b) => Number(a.result === "cancelled") - Number(b.result === "cancelled"))
    .slice(0, most);
  const room = Math.floor(budget / Math.max(described.length, 2));
  const folder = extent === "with whole logs" ? emptyLogsFolder(reading) : undefined;
  const sections = await Promise.all(described.map((check) => describeFailure(reading, check, room, folder)));
  return [`Failing: ${oneLine(someOf(names, 100))}`, ...sections].join("\n\n");
}

function emptyLogsFolder({ ledger }: Reading): string {
  const folder = join(givenPath(ledger.repository, ledger.branch), "ci");
  removeTree(folder);
  makeFolder(folder);
  return folder;
}

async function describeFailure(
  { repo, driver }: Reading,
  check: Check,
  room: number,
  folder?: string,
): Promise<string> {
  const { jobId } = check;
  const details = clip(plainText(check.details), Math.floor(jobId === null ? room : room / 4));
  const file = folder && join(folder, `job-${jobId}.log`);
  const log =
    jobId === null ? "" : await readJobLog(repo, { jobId, length: room - details.length, file }, driver.signal);
  return [oneLine(`## ${check.name} (${check.result}) ${check.url ?? ""}`), details, log].filter(Boolean).join("\n");
}
