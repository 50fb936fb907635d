// A subscription's refresh token works once. So whichever side refreshes it, the other must have the new one at once.
import { realpathSync } from "node:fs";
import { basename, join } from "node:path";
import * as v from "valibot";
import { makeFolder, namesIn, readIfPresent, removeTree } from "../base/files.ts";
import { parseJson } from "../base/json.ts";
import { lockPath, loginPath } from "../config/paths.ts";
import { tryLock } from "../proc/lock.ts";
import { readPlainFile, writePlainFile } from "../sandbox/untrusted.ts";

/** All that a refresh changes. An agent can write the shared file, and nothing else of it reaches the user's. */
const REFRESHED = /^((access|refresh|id)_?token|access|refresh|expires(_?at)?|expiry_date|last_refresh)$/i;
const ACCOUNT = /^account_?id$/i;
const SECRET = /token$|key$|^(access|refresh)$/i;
const LOCK_PATIENCE = 2000;

const Source = v.object({ path: v.string(), mcpServers: v.array(v.string()) });

/** A Harness's stored login: the user's own file, and the copy that all confined launches share. */
export class SharedLogin {
  /** Holds only the copy. */
  readonly folder: string;
  readonly copy: string;
  readonly #name: string;

  constructor(
    private readonly path: string,
    private readonly mcpServers: string[],
  ) {
    // Runs with other MCP servers have a copy of their own, which follows through the user's file.
    this.#name = Bun.SHA256.hash(JSON.stringify([path, mcpServers]), "hex").slice(0, 16);
    this.folder = this.#own("shared");
    this.copy = join(this.folder, basename(path));
  }

  /** After a driver's death, which may have come between a refresh and its way back to the user. */
  static syncAll(): void {
    for (const name of namesIn(loginPath(""))) {
      const source = parseJson(readIfPresent(loginPath(`${name}/source.json`)) ?? "");
      if (v.is(Source, source)) new SharedLogin(source.path, source.mcpServers).sync();
    }
  }

  /** For a launch. It also replaces a copy that is spoilt. */
  prepare(): string | undefined {
    writePlainFile(this.#own("source.json"), JSON.stringify({ path: this.path, mcpServers: this.mcpServers }));
    return this.sync({ mend: true });
  }

  /** Brings the two in step, and returns the copy's text. */
  sync({ mend = false } = {}): string | undefined {
    makeFolder(this.folder);
    using lock = tryLock(lockPath("logins"), LOCK_PATIENCE);
    if (!lock) return readPlainFile(this.copy);
    const [usersText, lastText] = [readIfPresent(this.path), readIfPresent(this.#own("last.json"))];
    if (usersText === undefined) {
      for (const path of [this.copy, this.#own("last.json"), this.#own("previous.json")]) removeTree(path);
      return undefined;
    }

    const [users, copied] = [parseJson(usersText), parseJson(readPlainFile(this.copy) ?? "")];
    // Otherwise the copy is left alone, as a Session may be writing to it.
    const mayReplaceCopy = mend || usersText !== lastText;
    // Some CLIs write in place, so a file that doesn't parse may be halfway through that.
    if (!isTable(users) || (!isTable(copied) && !mayReplaceCopy)) return readPlainFile(this.copy);

    const login = withRefreshed(users, parseJson(lastText ?? ""), copied);
    const text = Bun.deepEquals(login, users) ? usersText : JSON.stringify(login, null, 2);
    if (text !== usersText) {
      writePlainFile(this.#own("previous.json"), usersText);
      writePlainFile(realpathSync(this.path), text);
    }
    const shared = this.#forSessions(login);
    if (mayReplaceCopy && !Bun.deepEquals(shared, copied)) writePlainFile(this.copy, JSON.stringify(shared, null, 2));
    if (text !== lastText) writePlainFile(this.#own("last.json"), text);
    return JSON.stringify(shared);
  }

  /** `last.json` is the user's file when the two were last in step, and `previous.json` before the last refresh. */
  #own(name: string): string {
    return loginPath(`${this.#name}/${name}`);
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
  const changed = Object.keys(users).filter(
    (key) => users[key] === before[key] && key in copied && copied[key] !== users[key],
  );
  // A test's fixture may have been written over the copy.
  const isRefresh = changed.every(
    (key) => !ACCOUNT.test(key) && (!REFRESHED.test(key) || isAlike(users[key], copied[key])),
  );
  const entries = Object.entries(users).map(([key, value]) => {
    if (isTable(value)) return [key, withRefreshed(value, before[key], copied[key])];
    return [key, isRefresh && changed.includes(key) && REFRESHED.test(key) ? copied[key] : value];
  });
  return Object.fromEntries(entries);
}

function isAlike(old: unknown, renewed: unknown): boolean {
  return typeof renewed === typeof old && String(renewed).length > String(old).length / 2;
}

function isTable(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
