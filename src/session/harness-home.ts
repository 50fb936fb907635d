// What a Session gets of the user's own: variables, and in the Sandbox the Harness's settings, skills and login.
import { existsSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { readIfPresent } from "../base/files.ts";
import { sleep } from "../base/time.ts";
import { withoutSecretVariables } from "../driver/environment.ts";
import type { Options } from "../driver/options.ts";
import { type Secrets, secretsIn } from "../driver/secrets.ts";
import type { HarnessFolder, Sieve, Table } from "../harness/adapter.ts";
import { ADAPTERS } from "../harness/adapters.ts";
import { SharedLogin, secretsOfLogin } from "../harness/login.ts";
import { editedSettings } from "../harness/settings-files.ts";
import type { Environment } from "../proc/self.ts";
import type { Room } from "../sandbox/room.ts";
import { readPlainFile, writePlainFile } from "../sandbox/untrusted.ts";

const SYNC_INTERVAL = 250;
const SYNCS_AWAITED = 8;

type Wishes = Pick<Options, "harness" | "pass_env" | "mcp_servers">;

/** For one launch. Dispose of it once that has ended, and before its scratch folders go. */
export class HarnessHome implements Disposable {
  readonly env: Environment;
  /** The names of the variables that were left out as secrets. */
  readonly withheld = new Set<string>();
  readonly #folders: { folder: HarnessFolder; files: Map<string, string> }[];
  readonly #secrets: Secrets = new Map();
  readonly #held = new DisposableStack();
  #login: "none" | "shared" | "changed" = "none";

  /** `env` is the driver's for its children. */
  constructor(
    env: Environment,
    private readonly wishes: Wishes,
  ) {
    const adapter = ADAPTERS[wishes.harness];
    const folders = adapter.folders(env);
    // The settings may name more keys, or turn on a provider that needs them, so they are read for that first.
    const [allowed, configured] = [[...wishes.pass_env], { ...env }];
    const noting: Sieve = {
      servers: () => ({}),
      variables: (table) => Object.assign(configured, table),
      needs: (name) => allowed.push(name),
    };
    for (const folder of folders) editedSettings(folder, noting);
    allowed.push(...adapter.keyVariables(configured));
    this.#secrets = secretsIn(configured);

    const sieve: Sieve = {
      servers: (table) =>
        Object.fromEntries(Object.entries(table ?? {}).filter(([name]) => wishes.mcp_servers.includes(name))),
      variables: (table) => this.#sift(table ?? {}, allowed),
      needs() {},
    };
    this.#folders = folders.map((folder) => ({ folder, files: editedSettings(folder, sieve) }));
    // Only its exact name hands on a variable that holds the GitHub token.
    const named = Object.entries(process.env).filter(([name]) => wishes.pass_env.includes(name));
    this.env = { ...this.#sift(env, allowed), ...Object.fromEntries(named) };
  }

  /** Those of its settings and its login, as they are now. */
  get secrets(): Secrets {
    const logins = this.#folders.flatMap(({ folder: { path, login } }) =>
      login ? secretsOfLogin(readIfPresent(join(path, login))) : [],
    );
    return new Map([
      ...this.#secrets,
      ...logins.map((value) => [value, `the login of ${this.wishes.harness}`] as const),
    ]);
  }

  /** True if someone else has refreshed the login, which may be why this launch was refused. */
  async wasLoginRefreshed(signal: AbortSignal): Promise<boolean> {
    // The winner of that race may not have stored its token yet.
    for (let syncs = 0; this.#login === "shared" && syncs < SYNCS_AWAITED; syncs++) await sleep(SYNC_INTERVAL, signal);
    return this.#login === "changed";
  }

  furnish(room: Room): void {
    // It is how a Harness on Google's cloud is logged in.
    if (this.wishes.harness === "gemini" || this.env.CLAUDE_CODE_USE_VERTEX) {
      room.view.show(this.env.GOOGLE_APPLICATION_CREDENTIALS ?? "");
    }
    for (const { folder, files } of this.#folders) {
      const { path, inside = path, shown = [], kept, login } = folder;
      const onHost = (kept || login || existsSync(path)) && room.scratch(inside);
      if (!onHost) continue;
      for (const [name, text] of files) room.write(join(inside, name), text);
      for (const name of shown) showFolder(room, join(path, name), join(inside, name));
      if (kept) room.keep(join(inside, kept), this.wishes.harness);
      const loginFolder =
        login && this.#share(room, new SharedLogin(join(path, login), this.wishes.mcp_servers), join(onHost, login));
      Object.assign(room.env, folder.environment?.({ inside, loginFolder }));
    }
  }

  [Symbol.dispose](): void {
    this.#held.dispose();
  }

  /** A link, because a file that is mounted can't be replaced by a rename, and its new token would be lost. */
  #share(room: Room, login: SharedLogin, link: string): string | undefined {
    const atStart = login.sync("mend");
    if (atStart === undefined) return undefined;
    this.#login = "shared";
    room.view.show(login.folder, "writable");
    symlinkSync(login.copy, link);
    const sync = (): void => {
      // A CLI may put its new file in the link's place.
      const replacement = readPlainFile(link);
      if (replacement) {
        writePlainFile(login.copy, replacement);
        rmSync(link);
        symlinkSync(login.copy, link);
      }
      if (login.sync() !== atStart) this.#login = "changed";
    };
    this.#held.defer(sync);
    // Trouble that lasts shows in the last one, at the end of the launch.
    this.#held.adopt(
      setInterval(() => Promise.try(sync).catch(() => {}), SYNC_INTERVAL),
      clearInterval,
    );
    return login.folder;
  }

  #sift(table: object, allowed: string[]): Environment & Table {
    const all = Object.fromEntries(Object.entries(table).map(([name, value]) => [name, String(value)]));
    const kept = withoutSecretVariables(all, allowed);
    for (const name of Object.keys(all)) if (!(name in kept)) this.withheld.add(name);
    return kept;
  }
}

/** People often link single skills in from elsewhere. */
function showFolder(room: Room, path: string, inside: string): void {
  if (!existsSync(path)) return;
  room.view.show(path);
  if (inside !== path) room.link(inside, path);
  for (const entry of readdirSync(path, { withFileTypes: true })) {
    if (entry.isSymbolicLink()) room.view.show(join(path, entry.name));
  }
}
