import type { HarnessName } from "../../config/schema.ts";
import { type Settings, settingsFor } from "../../config/settings.ts";
import type { Options } from "../../driver/options.ts";
import { serverOf } from "../../github/account.ts";
import { ADAPTERS } from "../../harness/adapters.ts";
import type { Labelling } from "../../ledger/schema.ts";
import type { RunRecord } from "../../run/state.ts";

/** A Run as it was asked for. Whatever is left out comes from the settings. */
export interface RunRequest {
  repository: string;
  issue: number;
  merge?: boolean;
  securityReview?: boolean;
  base?: string;
  harness?: HarnessName;
  model?: string;
  effort?: string;
  continue?: boolean;
  force?: boolean;
  sandbox?: boolean;
  /** True if `issue` is the number of its pull request. */
  isPullRequest?: true;
  /** For a Run that carries on another's work with nobody typing its flags. */
  earlier?: Pick<Options, "merge" | "security_review"> & { harness?: HarnessName };
  maxCost?: number;
  beganFor?: Options["began_for"];
  label?: Labelling | null;
  lastWord?: number;
  /** The commit of another home's Claim that Pickup has seen unchanged for a whole lease. */
  expiredClaim?: string;
}

/**
 * Asks for a Run like one that has ended. `--continue` and `--force` were a word on the branch as it stood then, and a
 * pull request says for itself what its Base branch is.
 */
export function requestLike(
  options: Pick<Options, "flags" | "merge" | "security_review" | "harness" | "label">,
  { repository, issue, hasPull }: { repository: string; issue: number; hasPull: boolean },
): RunRequest {
  const { flags, merge, security_review, harness, label } = options;
  const choice = (name: string): boolean | undefined =>
    flags.includes(`--${name}`) || (flags.includes(`--no-${name}`) ? false : undefined);
  const value = (name: string): string | undefined => flags.findLast((_flag, at) => flags[at - 1] === `--${name}`);
  return {
    repository,
    issue,
    label,
    earlier: { merge, security_review, harness },
    merge: choice("merge"),
    securityReview: choice("security-review"),
    sandbox: choice("sandbox"),
    maxCost: Number(value("max-cost")) || undefined,
    base: hasPull ? undefined : value("base"),
    model: value("model"),
    effort: value("effort"),
    harness: value("harness") ? harness : undefined,
  };
}

/** `name` is the repository's on GitHub, which after a rename isn't the one that was asked for. */
export function optionsFor(request: Omit<RunRequest, "issue">, hosts: Settings, name: string): Options {
  const settings = settingsFor(hosts, request.repository, name);
  const harness = request.harness ?? request.earlier?.harness ?? settings.harness.default;
  const own = settings.harness[harness];
  return {
    flags: flagsOf(request).flat(),
    began_for: request.beganFor ?? "a person",
    label: request.label ?? null,
    last_word: request.lastWord ?? 0,
    lease_minutes: hosts.pickup.lease_minutes,
    budget: { ...settings.budget, run_usd: request.maxCost ?? settings.budget.run_usd },
    continue: request.continue ?? false,
    force: request.force ?? false,
    merge: request.merge ?? (settings.merge.always && request.earlier?.merge !== false),
    merge_method: settings.merge.method ?? null,
    hold_labels: settings.merge.hold_labels,
    protected_paths: settings.merge.protected_paths,
    security_review: request.securityReview ?? (settings.security.review || request.earlier?.security_review === true),
    harness,
    model: request.model ?? own.model ?? null,
    effort: (request.effort ?? own.effort)?.toLowerCase() ?? null,
    permission_args: own.permission_args ?? null,
    extra_args: own.extra_args,
    mcp_servers: own.mcp_servers,
    sandbox: { ...settings.sandbox, enabled: request.sandbox ?? settings.sandbox.enabled },
    pass_env: settings.harness.pass_env,
    setup: settings.setup ?? null,
    instructions: settings.instructions ?? null,
    branch_prefix: settings.branch_prefix,
    sign_off: settings.sign_off,
    reviewers: settings.reviewers,
    ...serverOf(hosts),
    ci: settings.ci,
    review: settings.review,
    comments: hosts.github.comments,
    session: hosts.session,
  };
}

/** A restored Command keeps its options, but a request for more care is never ignored. Returns the flags that are. */
export function tightenOptions(options: Options, request: RunRequest): string[] {
  const replaceFlag = (old: string, flag: string): void => {
    options.flags = [...options.flags.filter((one) => one !== old && one !== flag), flag];
  };
  if (request.merge === false) {
    options.merge = false;
    replaceFlag("--merge", "--no-merge");
  }
  if (request.securityReview) {
    options.security_review = true;
    replaceFlag("--no-security-review", "--security-review");
  }
  if (
    request.maxCost &&
    request.maxCost < (options.budget.run_usd ?? Infinity) &&
    ADAPTERS[options.harness].givesCost
  ) {
    options.budget.run_usd = request.maxCost;
    options.flags = [...options.flags, "--max-cost", String(request.maxCost)];
  }
  const kept = ` ${options.flags.join(" ")} `;
  return flagsOf(request)
    .map((flag) => flag.join(" "))
    .filter((flag) => !kept.includes(` ${flag} `));
}

function flagsOf(request: Omit<RunRequest, "issue">): string[][] {
  const { merge, base, harness, model, effort, securityReview, sandbox, force } = request;
  const given = {
    merge,
    base,
    harness,
    model,
    effort,
    "max-cost": request.maxCost?.toString(),
    "security-review": securityReview,
    sandbox,
    continue: request.continue,
    force,
  };
  return Object.entries(given)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => (typeof value === "string" ? [`--${name}`, value] : [`--${value ? "" : "no-"}${name}`]));
}

export function requestLikeThatOf({ driver, repository, issue, pull_request }: RunRecord): RunRequest {
  return requestLike(driver.options, { repository, issue: issue.number, hasPull: pull_request !== null });
}
