// Where the GitHub token comes from.
import { Unavailable } from "../base/errors.ts";
import { clip, oneLine } from "../base/text.ts";
import { SECOND } from "../base/time.ts";
import { home } from "../config/paths.ts";
import { exec } from "../proc/exec.ts";

const CLOUD_VARIABLES = ["GH_TOKEN", "GITHUB_TOKEN"];
const SERVER_VARIABLES = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
export const TOKEN_VARIABLES = [...CLOUD_VARIABLES, ...SERVER_VARIABLES];

/** A script that traces itself prints the token or the JWT that it has just made. */
const ANY_TOKEN = /\b(gh[a-z]_|github_pat_|eyJ)[\w.-]+|\b[\da-f]{40}\b/g;
const COMMAND_DEADLINE = 30 * SECOND;

export interface Token {
  value: string;
  /** Only an App's says how long it lasts, and what it may do. */
  lifetimeMs?: number;
  /** In epoch milliseconds, for one that an earlier process obtained. */
  obtainedAt?: number;
  permissions?: Record<string, string>;
}

export type TokenSource = () => Promise<Token>;

export function defaultApiUrl(host: string): string {
  return isCloud(host) ? `https://api.${host}` : `https://${host}/api/v3`;
}

/** The same variables as gh reads, so that a github.com token never goes to another server. Then gh's own login. */
export function fromEnvironment(host: string): TokenSource {
  const variables = isCloud(host) ? CLOUD_VARIABLES : SERVER_VARIABLES;
  return async () => {
    const value = variables.map((name) => process.env[name]?.trim()).find(Boolean) ?? (await loginOfGh(host));
    if (value) return wellFormed(value, `Set ${variables[0]} again.`);
    throw new Unavailable(`There is no GitHub token for ${host}. Set ${variables[0]}, or log in with: gh auth login`);
  };
}

export function fromCommand(command: string): TokenSource {
  return async () => {
    const { code, stdout, stderr } = await exec(["/bin/sh", "-c", command], { cwd: home(), timeout: COMMAND_DEADLINE });
    if (code === 0 && stdout.trim()) return wellFormed(stdout.trim(), "Have github.token_command print nothing else.");
    const how = code === null ? `didn't finish within ${COMMAND_DEADLINE / SECOND} s` : `exited with ${code}`;
    throw new Unavailable(
      `github.token_command ${how}, and gave no token. ${clip(oneLine(stderr.replace(ANY_TOKEN, "[withheld]")), 300)}`.trim(),
    );
  };
}

/** False for a classic token or gh's login, which have one scope for all of a repository. */
export function hasPermissions({ value }: Token): boolean {
  return /^(github_pat|ghs|ghu)_/.test(value);
}

/** A bad header value would be quoted, token and all, in the error that fetch throws. */
function wellFormed(value: string, remedy: string): Token {
  if (/^[\x21-\x7e]+$/.test(value)) return { value };
  throw new Unavailable(`The GitHub token holds spaces or other stray characters. ${remedy}`);
}

async function loginOfGh(host: string): Promise<string | undefined> {
  const gh = await exec(["gh", "auth", "token", "--hostname", host], { timeout: 15 * SECOND });
  return gh.code === 0 ? gh.stdout.trim() : undefined;
}

function isCloud(host: string): boolean {
  return host === "github.com" || host.endsWith(".ghe.com");
}
