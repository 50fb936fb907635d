// Which events start an Actions workflow, going by the `on:` of its file.
import { field } from "../base/json.ts";

/** A pull request's head, as a workflow's filters see it. */
export interface PushedHead {
  branch: string;
  base: string;
  /** The changed files. */
  paths: string[];
}

export type TriggerEvent = "push" | "pull_request" | "pull_request_target";

/** A file that can't be understood counts as started by everything: GitHub reports it as a failed run. */
export function starts(workflowFile: string, event: TriggerEvent, { branch, base, paths }: PushedHead): boolean {
  const triggers = triggersIn(workflowFile);
  if (!triggers) return true;
  if (!Object.hasOwn(triggers, event)) return false;
  const filter = (name: string): string[] | undefined => {
    const value = field(triggers, `${event}.${name}`);
    return value === undefined || value === null ? undefined : [value].flat().map(String);
  };
  const admits = (kind: string, name: string): boolean =>
    selects(filter(kind) ?? ["**"], name) && !selects(filter(`${kind}-ignore`) ?? [], name);
  const filters = (kind: string): boolean => (filter(kind) ?? filter(`${kind}-ignore`)) !== undefined;

  if (event === "push" && filters("tags") && !filters("branches")) return false;
  // Only with both is it sure to start for every head.
  const types = event === "push" ? undefined : filter("types");
  if (types && !(types.includes("opened") && types.includes("synchronize"))) return false;
  if (!admits("branches", event === "push" ? branch : base)) return false;
  return !filters("paths") || paths.some((path) => admits("paths", path));
}

/** It never gets the code, and is about the pull request itself. */
export function isHousekeeping(workflowFile: string): boolean {
  const getsCode = /actions\/checkout|uses:.*\.github\/workflows\//.test(workflowFile);
  return !getsCode && /pull_request_target|dependabot|labeler|github-script|semantic-pull|\bgh pr\b/.test(workflowFile);
}

const SKIP_MARKER = /\[(skip ci|ci skip|no ci|skip actions|actions skip)\]|^(skip-checks): ?true\s*$/gim;

/** Whether GitHub starts no `push` or `pull_request` workflow for a commit with this message. */
export function skipsCi(commitMessage: string): boolean {
  return commitMessage.search(SKIP_MARKER) >= 0;
}

export function withoutSkipMarkers(commitMessage: string): string {
  return commitMessage.replace(SKIP_MARKER, "($1$2)");
}

function triggersIn(workflowFile: string): object | undefined {
  try {
    const on = field(Bun.YAML.parse(workflowFile), "on");
    if (typeof on === "string" || Array.isArray(on)) return Object.fromEntries([on].flat().map((name) => [name, {}]));
    return typeof on === "object" && on !== null ? on : undefined;
  } catch {
    return undefined;
  }
}

/** The last pattern that matches decides, and one that starts with `!` decides against. */
function selects(patterns: string[], name: string): boolean {
  return patterns.findLast((pattern) => matches(pattern.replace(/^!/, ""), name))?.startsWith("!") === false;
}

const WILDCARDS = new Map([
  ["**/", "(?:.*/)?"],
  ["**", ".*"],
  ["*", "[^/]*"],
  // Unlike in a glob, these two repeat the character before them.
  ["?", "?"],
  ["+", "+"],
]);

function matches(pattern: string, name: string): boolean {
  const source = pattern.replace(/\*\*\/?|\[[\w-]+\]|\\?./gs, (token) =>
    /^\[.+\]$/.test(token) ? token : (WILDCARDS.get(token) ?? RegExp.escape(token.slice(-1))),
  );
  try {
    return new RegExp(`^${source}$`, "s").test(name);
  } catch {
    return false;
  }
}
