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
  return join(workspacesPath(), repository, issueBranch);
}

export function ledgerPath(repository: string, issueBranch: string): string {
  return join(home(), "ledgers", repository, issueBranch);
}

/** Lower case, because GitHub takes `Acme/Widgets` and `acme/widgets` for one repository. */
export function lockPath(name: string): string {
  return join(home(), "locks", `${name.toLowerCase()}.lock`);
}
