// What a Session gets of the user's own: variables, and in the Sandbox the Harness's settings, skills and login.
import { existsSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { readIfPresent } from "../base/files.ts";
import { sleep } from "../base/wait.ts";
import { expandTilde } from "../config/paths.ts";
import { withoutSecretVariables } from "../driver/environment.ts";
import type { Options } from "../driver/options.ts";
import { type Secrets, secretsIn } from "../driver/secrets.ts";
import type { HarnessFolder, Table } from "../harness/adapter.ts";
import { ADAPTERS } from "../harness/adapters.ts";
import { coverSecrets, showAddOns } from "../harness/add-ons.ts";
import { SharedLogin, secretsOfLogin } from "../harness/login.ts";
import { editedSettings } from "../harness/settings-files.ts";
import type { Environment } from "../proc/self.ts";
import type { Room } from "../sandbox/room.ts";
import { readPlainFile, writePlainFile } from "../sandbox/untrusted.ts";

const SYNC_INTERVAL = 250;
const SYNCS_AWAITED = 8;

type HomeOptions = Pick<Options, "harness" | "pass_env" | "mcp_servers">;

/** One of the Harness's folders: the text of each file to copy in, and the other files that those name. */
interface FolderContents {
  folder: HarnessFolder;
  files: Map<string, string>;
  named: string[];
}

/** For one launch. Dispose of it once that has ended, and before its scratch folders go. */
export class HarnessHome implements Disposable {
  readonly env: Environment;
  /** The names of the variables that were left out as secrets. */
  readonly withheld = new Set<string>();
  readonly #folders: FolderContents[];
  readonly #secrets: Secrets;
  readonly #held = new DisposableStack();
  #login: "none" | "shared" | "changed" = "none";

  /** `env` is the driver's for its children. */
  constructor(
    env: Environment,
    private readonly wishes: HomeOptions,
  ) {
    const adapter = ADAPTERS[wishes.harness];
    const folders = adapter.folders(env);
    const { variables, keyVariables, servers } = survey(folders);
    const allowed = [...wishes.pass_env, ...keyVariables, ...adapter.keyVariables({ ...env, ...variables })];
    this.#secrets = secretsIn([env, variables, servers]);
    this.#folders = folders.map((folder) => this.#furnitureOf(folder, allowed));
    // Only its exact name hands on a variable that holds the GitHub token.
    const named = Object.entries(process.env).filter(([name]) => wishes.pass_env.includes(name));
    this.env = { ...this.#sift(env, allowed), ...Object.fromEntries(named) };
  }

  /** Those that the agent can read. */
  get handedSecrets(): Secrets {
    return new Map([...this.secrets].filter(([, name]) => !this.withheld.has(name)));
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
    for (const { folder, files, named } of this.#folders) {
      const { path, inside = path, shown = [], kept, login } = folder;
      const onHost = (kept || login || existsSync(path)) && room.scratch(inside);
      if (!onHost) continue;
      for (const [name, text] of files) room.write(join(inside, name), text);
      const addOns = [...shown, ...named].flatMap((name) => show(room, resolve(path, name), resolve(inside, name)));
      // Afterwards, since a file that the settings name is needed even if it looks like a secret.
      for (const addOn of addOns) coverSecrets(room, addOn);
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
    const atStart = login.prepare();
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

  #furnitureOf(folder: HarnessFolder, allowed: string[]): FolderContents {
    const named: string[] = [];
    const isWanted = ([name]: [string, unknown]): boolean => this.wishes.mcp_servers.includes(name);
    const files = editedSettings(folder, {
      servers: (table) => Object.fromEntries(Object.entries(table ?? {}).filter(isWanted)),
      variables: (table) => this.#sift(table ?? {}, allowed),
      needs() {},
      reads: (path) => named.push(expandTilde(path)),
    });
    const isFile = (path: string): boolean =>
      statSync(resolve(folder.path, path), { throwIfNoEntry: false })?.isFile() === true;
    return { folder, files, named: named.filter(isFile) };
  }

  #sift(table: object, allowed: string[]): Environment & Table {
    const all = Object.fromEntries(Object.entries(table).map(([name, value]) => [name, String(value)]));
    const kept = withoutSecretVariables(all, allowed);
    for (const name of Object.keys(all)) if (!(name in kept)) this.withheld.add(name);
    return kept;
  }
}

/** What the settings hold before anything is taken out. They may name more keys, or turn on a provider that needs some. */
function survey(folders: HarnessFolder[]): { variables: Environment; keyVariables: string[]; servers: Table } {
  const found = { variables: {}, keyVariables: [] as string[], servers: {} };
  for (const folder of folders) {
    editedSettings(folder, {
      servers: (table) => Object.assign(found.servers, table),
      variables: (table) => Object.assign(found.variables, table),
      needs: (name) => found.keyVariables.push(name),
      reads() {},
    });
  }
  return found;
}

function show(room: Room, path: string, inside: string): string[] {
  if (!existsSync(path)) return [];
  const shown = showAddOns(room, path);
  if (inside !== path) room.link(inside, path);
  return shown;
}
