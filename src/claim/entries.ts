// What a home has written of each Claim that it holds, or has yet to end. One is changed only under its lock.

import { rmSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { namesIn, readJsonIfValid, replaceFile } from "../base/files.ts";
import { readHomeId } from "../config/home-id.ts";
import { claimsPath, lockPath } from "../config/paths.ts";
import { Moment } from "../proc/uptime.ts";
import { Claim, type FoundClaim } from "./schema.ts";

const Entry = v.object({
  issue: v.number(),
  /** The commit that GitHub was last known to have. A crash may have kept a later one from being noted. */
  id: v.nullable(v.string()),
  /** As it is meant to be. */
  claim: Claim,
  /** Where its Ledger is. */
  ledger: v.object({ repository: v.string(), branch: v.string() }),
  /** When the last push that landed began. */
  renewed: v.nullable(Moment),
  driver: v.object({ hostname: v.string(), process_id: v.number(), process_start: v.string() }),
  is_lost: v.boolean(),
  /** True if it ends because the label was taken off. Setting that again calls for a Run, however soon. */
  awaits_label: v.optional(v.boolean()),
});
export type Entry = v.InferOutput<typeof Entry>;

export class Entries {
  constructor(readonly repository: string) {}

  read(issue: number): Entry | undefined {
    return readJsonIfValid(this.#path(issue), Entry);
  }

  issues(): number[] {
    return namesIn(claimsPath(this.repository)).flatMap((name) => Number(/^issue-(\d+)$/.exec(name)?.[1]) || []);
  }

  write(entry: Entry): Promise<void> {
    return replaceFile(this.#path(entry.issue), JSON.stringify(entry));
  }

  remove(issue: number): void {
    rmSync(this.#path(issue), { force: true });
  }

  lockPath(issue: number): string {
    return lockPath(`${this.repository}/issue-${issue}-claim`);
  }

  /** Whether this home may take the Claim without waiting for anybody. */
  isOwn(issue: number, { claim }: FoundClaim): boolean {
    return claim.home === readHomeId() && (claim.state !== "live" || this.read(issue)?.claim.holder === claim.holder);
  }

  #path(issue: number): string {
    return join(claimsPath(this.repository), `issue-${issue}`);
  }
}
