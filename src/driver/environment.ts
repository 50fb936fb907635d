import { looksSecret } from "../base/looks-secret.ts";
import { holdsSecret } from "../base/redact.ts";
import { isNamedBy } from "../base/text.ts";
import { REPOSITORY_VARIABLES } from "../git/git.ts";
import { TOKEN_VARIABLES } from "../github/token.ts";
import type { Adapter } from "../harness/adapter.ts";
import { ADAPTERS } from "../harness/adapters.ts";
import { MARK_VARIABLE } from "../proc/marks.ts";
import type { Environment } from "../proc/self.ts";

/** What a boot environment lacks, and git, gh or a Harness needs to find its programs, settings and network. */
const HOST_VARIABLES = [
  ...["PATH", "HOME", "SHELL", "LANG", "LC_ALL", "GH_CONFIG_DIR", "GIT_CONFIG_GLOBAL", "AWS_PROFILE", "AWS_REGION"],
  ...["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"],
  ...["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy"],
  ...["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "GIT_SSL_CAINFO"],
];

/** An address with a password or a query may hold a secret. */
const MAY_HOLD_SECRET = /:[^/]*@|:\/\/.*[@?]/;

/** For everything that the driver starts: marked, without the token's variables or the identity of an agent above. */
export function childEnvironment(mark: string): Environment {
  const identities = Object.values(ADAPTERS).flatMap((adapter) => adapter.identityVariables);
  const withheld = new Set([...TOKEN_VARIABLES, ...REPOSITORY_VARIABLES, ...identities]);
  const kept = Object.entries(process.env).filter(([name]) => !withheld.has(name));
  return { ...Object.fromEntries(kept), [MARK_VARIABLE]: mark };
}

/** Under whatever name it is there. */
export function withoutToken(env: Environment, token: string): Environment {
  return Object.fromEntries(Object.entries(env).filter(([, value = ""]) => !holdsSecret(value, token)));
}

/** For what runs in a Workspace: without the secrets, other than those that `allowed` has a name or a pattern for. */
export function withoutSecretVariables(env: Environment, allowed: string[]): Environment {
  // Without its proxy, password and all, nothing reaches the network.
  const isAllowed = (name: string): boolean => isNamedBy([...allowed, "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"], name);
  return Object.fromEntries(
    Object.entries(env).filter(([name, value = ""]) => !looksSecret(name, value) || isAllowed(name)),
  );
}

/** Null for a Harness setting that is unset, so that a Restore doesn't look for the conversation elsewhere. */
export function environmentToRecord(adapter: Adapter, env: Environment): Record<string, string | null> {
  const entries = [
    ...HOST_VARIABLES.flatMap((name) => (env[name] === undefined ? [] : [[name, env[name]] as const])),
    ...adapter.settingsVariables.map((name) => [name, env[name] ?? null] as const),
  ];
  return Object.fromEntries(entries.filter(([name, value]) => name === "PATH" || !MAY_HOLD_SECRET.test(value ?? "")));
}

/** The changes that give a restoring process the environment of the first. */
export function restoredEnvironment(recorded: Record<string, string | null>): Environment {
  const folders = [recorded.PATH, process.env.PATH].flatMap((path) => path?.split(":") ?? []);
  const entries = Object.entries(recorded).map(([name, value]) => [name, value ?? undefined]);
  return { ...Object.fromEntries(entries), PATH: [...new Set(folders)].join(":") };
}

export function adoptEnvironment(recorded: Record<string, string | null>): void {
  for (const [name, value] of Object.entries(restoredEnvironment(recorded))) {
    if (value === undefined) delete process.env[name];
    else process.env[name] = value;
  }
}
