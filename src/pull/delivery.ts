import type { HeldClaim } from "../claim/held.ts";
import type { Driver } from "../driver/driver.ts";
import type { Options } from "../driver/options.ts";
import type { Cache } from "../git/cache.ts";
import type { GitIdentity } from "../git/user-settings.ts";
import type { Workspace } from "../git/workspace.ts";
import type { Repo } from "../github/client.ts";
import type { Repository } from "../github/repository.ts";
import type { Ending, Ledger, RepairNeed } from "../ledger/schema.ts";

/** What it takes to get an Issue branch onto GitHub, and merged. Each helper picks the parts that it uses. */
export interface Delivery {
  driver: Driver;
  options: Options;
  repository: Repository;
  repo: Repo;
  issueNumber: number;
  cache: Cache;
  workspace: Workspace;
  ledger: Ledger;
  identity: GitIdentity;
  claim: HeldClaim;
}

/** What came of a piece of work. Which stage follows from it is the Run's affair. */
export type Result =
  /** The Workspace may have commits that are not on GitHub, or that no Security review has seen. */
  | { is: "unpublished" }
  | { is: "published" }
  /** Someone has said something that an agent must answer. */
  | { is: "feedback" }
  /** `isFresh` if the driver has just begun the merge that conflicts, so that no agent's work is in it. */
  | { is: "broken"; need: RepairNeed; isFresh?: boolean }
  | { is: "ended"; ending: Ending };
