import { homedir } from "node:os";
import { join, resolve } from "node:path";

export function home(): string {
  return resolve(expandTilde(process.env.THIRDSHIFT_HOME || "~/.thirdshift"));
}

export function expandTilde(path: string): string {
  return path === "~" || path.startsWith("~/") ? homedir() + path.slice(1) : path;
}

export function configPath(): string {
  return join(home(), "config.toml");
}

export function cachePath(repository: string): string {
  return join(home(), "repos", `${repository}.git`);
}

export function workspacesPath(): string {
  return join(home(), "workspaces");
}

export function workspacePath(repository: string, issueBranch: string): string {
  return join(workspacesPath(), repository, withoutPrefix(issueBranch));
}

export function sandboxesPath(): string {
  return join(home(), "sandboxes");
}

/** What a Workspace's Sandbox keeps: its conversations, and the scratch folders of launches that are under way. */
export function sandboxPath(repository: string, issueBranch: string): string {
  return join(sandboxesPath(), repository, withoutPrefix(issueBranch));
}

/** The screenshots and CI logs that a Workspace's agents may read. */
export function givenPath(repository: string, issueBranch: string): string {
  return join(sandboxPath(repository, issueBranch), "given");
}

/** What package managers and compilers keep from one of a repository's Sessions to the next. */
export function buildCachesPath(repository: string): string {
  return join(home(), "caches", repository);
}

export function loginPath(name: string): string {
  return join(home(), "logins", name);
}

/** Where a service gets the token and the agents' keys from, since no record holds them. */
export function secretsPath(ofHome: string): string {
  return join(ofHome, "env");
}

export function ledgerPath(repository: string, issueBranch: string): string {
  return join(ledgersPath(), repository, withoutPrefix(issueBranch));
}

/** What this home knows of the Claims that its Runs hold, or have yet to end. */
export function claimsPath(repository: string): string {
  return join(home(), "claims", repository.toLowerCase());
}

/** What Pickup keeps from pass to pass. Only its pauses can't be found out again. */
export function pickupPath(...names: string[]): string {
  return join(home(), "pickup", ...names);
}

export function ledgersPath(): string {
  return join(home(), "ledgers");
}

export function mailboxPath(repository: string, issue: number): string {
  return join(home(), "messages", repository.toLowerCase(), `issue-${issue}`);
}

/** Lower case, because GitHub takes `Acme/Widgets` and `acme/widgets` for one repository. */
export function lockPath(name: string): string {
  return join(home(), "locks", `${name.toLowerCase()}.lock`);
}

/** So that an issue's work is found again after `branch_prefix` has changed. */
export function withoutPrefix(issueBranch: string): string {
  return issueBranch.slice(Math.max(0, issueBranch.lastIndexOf("issue-")));
}

export function issueOfBranch(branch: string): number | undefined {
  return Number(/issue-(\d+)(-branch-\d+)?$/.exec(branch)?.[1]) || undefined;
}
