import { existsSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { hasCode, Unavailable } from "../base/errors.ts";
import { isWithin, makeFolder, removeTree } from "../base/files.ts";
import {
  buildCachesPath,
  cachePath,
  expandTilde,
  givenPath,
  home,
  sandboxesPath,
  sandboxPath,
  workspacePath,
  workspacesPath,
} from "../config/paths.ts";
import { type Environment, unset } from "../proc/self.ts";
import { bwrapCommand, socketFiles, systemView, trySandbox } from "./bwrap.ts";
import type { Launch, Launcher, LaunchWishes, Withheld } from "./launcher.ts";
import { follow, withLinked } from "./links.ts";
import { Room } from "./room.ts";
import { holdsLogins } from "./secret-files.ts";
import { miseSettings, toolchainPaths } from "./toolchains.ts";
import type { View } from "./view.ts";

const CACHES = ["~/.cache", "~/.npm", "~/.cargo/registry", "~/.cargo/git", "~/go/pkg", "~/.local/share/pnpm/store"];

/** Each names a place that isn't there inside. Without them, tools fall back to the launch's own home. */
const PLACE_VARIABLES = [
  ...["SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS", "TMPDIR", "TMP", "TEMP", "GIT_CONFIG_GLOBAL"],
  ...["XDG_RUNTIME_DIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"],
  ...["CARGO_HOME", "CARGO_TARGET_DIR", "GOPATH", "GOCACHE", "GOMODCACHE", "GOBIN", "PIP_CACHE_DIR", "UV_CACHE_DIR"],
  ...["npm_config_cache", "NPM_CONFIG_CACHE", "GRADLE_USER_HOME"],
];

const COMPLAINT =
  /No such file|not found|ENOENT|cannot (find|open)|can't (open|cd)|does not exist|nonexistent|Read-only file system|EROFS/i;
/** Only in quotes may one have spaces. */
const PATH_IN_TEXT =
  /(?<=['"‘`])~?(\/[\p{L}\d_.@+-]+( [\p{L}\d_.@+-]+)*){2,}(?=['"’`])|(?<![\w./])~?(\/[\p{L}\d_.@+-]+){2,}|~\/[\p{L}\d_.@+-]+/gu;

export interface SandboxPlan {
  repository: string;
  branch: string;
  /** The settings `sandbox.read`, `sandbox.write` and `sandbox.caches`. */
  read: string[];
  write: string[];
  caches: string[];
  logsDir: string;
  appKeyFile?: string;
  /** Those that must run inside even if they are not on PATH. */
  programs: string[];
  /** What git is to know of the user's own settings, and the files that those name. */
  git: { config: string; paths: string[] };
}

/** Confines with bubblewrap. Nothing of the host is there unless it is named here. */
export class Sandbox implements Launcher {
  readonly isConfined = true;
  readonly #workspace: string;
  readonly #folder: string;
  readonly #read: string[];
  readonly #write: string[];
  readonly #guarded: string[];
  readonly #agents: string[];
  readonly #userHome = follow(homedir()).real;
  #standing: View | undefined;

  constructor(private readonly plan: SandboxPlan) {
    this.#workspace = workspacePath(plan.repository, plan.branch);
    this.#folder = sandboxPath(plan.repository, plan.branch);
    this.#read = plan.read.map((path) => resolve(expandTilde(path)));
    this.#write = plan.write.map((path) => resolve(expandTilde(path)));
    this.#guarded = [homedir(), home(), plan.logsDir, "/tmp"].map((path) => follow(path).real);
    this.#agents = [...this.#write, workspacesPath(), sandboxesPath()].map((path) => follow(path).real);
  }

  async try(receipt?: string): Promise<string> {
    return trySandbox(this.#standingView(), receipt);
  }

  prepare(env: Environment, { furnish, withoutCaches }: LaunchWishes = {}): Launch {
    const scratch = join(this.#folder, "launches", crypto.randomUUID());
    using undo = new DisposableStack();
    undo.defer(() => removeTree(scratch));
    const view = this.#standingView().copy();
    const kept = join(this.#folder, "kept");
    const room = new Room(view, this.#environmentFrom(env), scratch, kept, (real) => this.#isOffLimits(real));

    for (const path of ["/tmp", "/var/tmp", homedir()]) room.scratch(path);
    for (const path of [home(), this.plan.logsDir]) view.hide(path, "empty folder");
    if (this.plan.appKeyFile) view.hideWithFolder(this.plan.appKeyFile);
    view.seal(dirname(this.#workspace));
    view.show(this.#workspace, "writable");
    view.show(givenPath(this.plan.repository, this.plan.branch));
    for (const part of ["objects", "lfs"]) view.show(join(cachePath(this.plan.repository), part));
    room.write(join(homedir(), ".gitconfig"), this.plan.git.config);
    const mise = miseSettings(homedir());
    if (mise) room.write(mise.path, mise.text);
    furnish?.(room);
    if (!withoutCaches) this.#addCaches(room);
    // One that the settings name is wanted. One in the Workspace is the agent's own.
    const covered = socketFiles().filter((path) => ![...this.#read, ...this.#write].includes(path));
    for (const path of covered) if (!isWithin(path, follow(this.#workspace).real)) view.hide(path, "empty file");

    const prefix = bwrapCommand(view, view.reach(this.#workspace));
    return Object.assign(undo.move(), { prefix, env: room.env });
  }

  withheldIn(text: string): Withheld[] {
    const view = this.#standingView();
    return text.split("\n").flatMap((line) => {
      if (!COMPLAINT.test(line)) return [];
      const paths = line.match(PATH_IN_TEXT) ?? [];
      return paths.map(expandTilde).flatMap((path): Withheld[] => {
        const { real } = follow(path);
        if ([home(), "/proc", "/dev"].some((own) => isWithin(real, follow(own).real))) return [];
        if (holdsLogins(path)) return [];
        // Not a toolchain or the system, which the user runs outside.
        const isData = this.#read.some((named) => isWithin(path, named));
        if (/Read-only|EROFS/i.test(line)) return isData ? [{ path, setting: "sandbox.write" }] : [];
        return existsSync(path) && !view.isHosts(real) ? [{ path, setting: "sandbox.read" }] : [];
      });
    });
  }

  /** What is the same for every launch. */
  #standingView(): View {
    if (this.#standing) return this.#standing;
    const inWritable = this.#read.find((path) =>
      this.#write.some((folder) => path !== folder && isWithin(path, folder)),
    );
    if (inWritable) {
      throw new Unavailable(
        `${inWritable} is in sandbox.read, but lies in a folder of sandbox.write, where it can't be kept read-only. Narrow that.`,
      );
    }
    const view = systemView();
    const isOffLimits = (real: string): boolean => this.#isOffLimits(real);
    const toolchains = toolchainPaths({ env: process.env, home: this.#userHome, isOffLimits }, this.plan.programs);
    const gits = this.plan.git.paths.flatMap(withLinked).filter((path) => !isOffLimits(follow(path).real));

    for (const path of this.#write) view.show(path, "writable");
    for (const path of this.#read) view.show(path);
    for (const path of [...toolchains, ...gits]) view.showWithoutSecrets(path);
    // What lies in the home is hidden even if the home lies in something that is shown.
    view.hide(this.#userHome, "empty folder");
    this.#standing = view;
    return view;
  }

  /** True for what would give a whole home away, and for where an agent may have made links. */
  #isOffLimits(real: string): boolean {
    return this.#guarded.some((path) => isWithin(path, real)) || this.#agents.some((folder) => isWithin(real, folder));
  }

  #environmentFrom(env: Environment): Environment {
    const isNamed = (place = ""): boolean => [...this.#read, ...this.#write].some((path) => isWithin(place, path));
    const gone = PLACE_VARIABLES.filter((name) => !isNamed(env[name]));
    return { ...env, ...unset(gone), HOME: homedir() };
  }

  #addCaches({ view, env }: Room): void {
    for (const cache of new Set([...CACHES, ...this.plan.caches])) {
      const source = join(buildCachesPath(this.plan.repository), encodeURIComponent(cache.slice("~/".length)));
      makeFolder(source);
      const path = view.reachUpTo(resolve(expandTilde(cache)));
      // Nothing may be mounted in a folder that an agent has written, so there the cache gives way.
      if (!view.hasAnythingIn(path)) view.replace(path, { is: "kept", source });
      else if (cache === "~/.cache") {
        view.show(source, "writable");
        env.XDG_CACHE_HOME ??= source;
        for (const named of [...this.#read, ...this.#write].filter((one) => dirname(one) === expandTilde(cache))) {
          linkTo(named, join(source, basename(named)));
        }
      }
    }
  }
}

/** In place of what earlier Sessions have cached there. Another launch may be doing the same. */
function linkTo(target: string, path: string): void {
  if (follow(path).links.get(path) === target) return;
  removeTree(path);
  try {
    symlinkSync(target, path);
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
  }
}

/** The scratch folders that a crash has left. The caller owns the issue. */
export function removeOldLaunches(repository: string, branch: string): void {
  removeTree(join(sandboxPath(repository, branch), "launches"));
}

export function wasConfined(repository: string, branch: string): boolean {
  return ["launches", "kept"].some((name) => existsSync(join(sandboxPath(repository, branch), name)));
}
