import { Unavailable } from "../base/errors.ts";
import { SECOND } from "../base/time.ts";
import { exec } from "../proc/exec.ts";

const CLOUD_VARIABLES = ["GH_TOKEN", "GITHUB_TOKEN"];
const SERVER_VARIABLES = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
export const TOKEN_VARIABLES = [...CLOUD_VARIABLES, ...SERVER_VARIABLES];

export function defaultApiUrl(host: string): string {
  return isCloud(host) ? `https://api.${host}` : `https://${host}/api/v3`;
}

/** The same variables as gh reads, so that a github.com token never goes to another server. */
export async function findToken(host: string): Promise<string> {
  const variables = isCloud(host) ? CLOUD_VARIABLES : SERVER_VARIABLES;
  const token = variables.map((name) => process.env[name]?.trim()).find(Boolean) ?? (await storedToken(host));
  if (!token) {
    throw new Unavailable(`There is no GitHub token for ${host}. Set ${variables[0]}, or log in with: gh auth login`);
  }
  // A bad header value would be quoted, token and all, in the error that fetch throws.
  if (!/^[\x21-\x7e]+$/.test(token)) {
    throw new Unavailable(`The GitHub token holds spaces or other stray characters. Set ${variables[0]} again.`);
  }
  return token;
}

async function storedToken(host: string): Promise<string | undefined> {
  const gh = await exec(["gh", "auth", "token", "--hostname", host], { timeout: 15 * SECOND });
  return gh.code === 0 ? gh.stdout.trim() : undefined;
}

function isCloud(host: string): boolean {
  return host === "github.com" || host.endsWith(".ghe.com");
}
