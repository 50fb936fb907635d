// A subscription's refresh token works once. So whichever side refreshes it, the other must have the new one at once.
import { realpathSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { makeFolder, readIfPresent } from "../base/files.ts";
import { parseJson } from "../base/json.ts";
import { lockPath, loginPath } from "../config/paths.ts";
import { tryLock } from "../proc/lock.ts";
import { readPlainFile, writePlainFile } from "../sandbox/untrusted.ts";

/** All that a refresh changes. An agent can write the shared file, and nothing else of it reaches the user's. */
const REFRESHED = /^((access|refresh|id)_?token|access|refresh|expires(_?at)?|expiry_date|last_refresh)$/i;
const SECRET = /token$|key$|^(access|refresh)$/i;
const LOCK_PATIENCE = 2000;

/** A Harness's stored login: the user's own file, and the copy that all confined launches share. */
export class SharedLogin {
  /** Holds only the copy. */
  readonly folder: string;
  readonly copy: string;
  /** The user's file as it was when the two were last in step. */
  readonly #last: string;
  readonly #lock: string;

  constructor(
    private readonly own: string,
    private readonly mcpServers: string[],
  ) {
    // Runs with other MCP servers have a copy of their own, which follows through the user's file.
    const name = Bun.SHA256.hash(JSON.stringify([own, mcpServers]), "hex").slice(0, 16);
    this.folder = loginPath(`${name}/shared`);
    this.copy = join(this.folder, basename(own));
    this.#last = loginPath(`${name}/last.json`);
    this.#lock = lockPath("logins");
  }

  /** Brings the two in step, and returns the copy's text. With `mend`, a copy that is spoilt is replaced too. */
  sync(mend?: "mend"): string | undefined {
    makeFolder(this.folder);
    using lock = tryLock(this.#lock, LOCK_PATIENCE);
    if (!lock) return readPlainFile(this.copy);
    const [own, last] = [readIfPresent(this.own), readIfPresent(this.#last)];
    if (own === undefined) {
      for (const path of [this.copy, this.#last]) rmSync(path, { recursive: true, force: true });
      return undefined;
    }

    const [users, before, copied] = [own, last, readPlainFile(this.copy)].map((text) => parseJson(text ?? ""));
    // Some CLIs write in place, so a file that doesn't parse may be halfway through that.
    if (!isTable(users) || (!isTable(copied) && own === last && !mend)) return readPlainFile(this.copy);
    const merged = withRefreshed(users, before, copied);
    const text = Bun.deepEquals(merged, users) ? own : JSON.stringify(merged, null, 2);
    if (text !== own) writePlainFile(realpathSync(this.own), text);
    const shared = this.#forSessions(merged);
    if (!Bun.deepEquals(shared, copied) && (mend || own !== last))
      writePlainFile(this.copy, JSON.stringify(shared, null, 2));
    if (text !== last) writePlainFile(this.#last, text);
    return JSON.stringify(shared);
  }

  /** claude keeps its MCP servers' tokens in the same file, under keys that begin with their names. */
  #forSessions({ mcpOAuth, ...login }: Record<string, unknown>): unknown {
    const wanted = Object.entries(mcpOAuth ?? {}).filter(([key]) => this.mcpServers.includes(key.split("|")[0] ?? ""));
    return wanted.length > 0 ? { ...login, mcpOAuth: Object.fromEntries(wanted) } : login;
  }
}

/** The tokens and keys in a login file. */
export function secretsOfLogin(text: string | undefined): string[] {
  const walk = (value: unknown): string[] =>
    Object.entries(isTable(value) ? value : {}).flatMap(([key, inner]) =>
      typeof inner === "string" && SECRET.test(key) ? inner : walk(inner),
    );
  return walk(parseJson(text ?? ""));
}

/** The user's login, with the values that only the copy has changed. Where both have, the user has logged in anew. */
function withRefreshed(users: Record<string, unknown>, before: unknown, copied: unknown): Record<string, unknown> {
  if (!isTable(before) || !isTable(copied)) return users;
  const entries = Object.entries(users).map(([key, value]) => {
    if (isTable(value)) return [key, withRefreshed(value, before[key], copied[key])];
    const isNew = REFRESHED.test(key) && value === before[key] && typeof copied[key] === typeof value && copied[key];
    return [key, isNew ? copied[key] : value];
  });
  return Object.fromEntries(entries);
}

function isTable(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
