import { join } from "node:path";
import { Failure } from "../base/errors.ts";
import { SECOND } from "../base/time.ts";
import type { ExecResult } from "../proc/exec.ts";
import { exec } from "../proc/exec.ts";
import type { Environment } from "../proc/self.ts";
import type { Launcher, LaunchWishes } from "../sandbox/launcher.ts";
import { isPlainPath, readPlainFile, writePlainFile } from "../sandbox/untrusted.ts";
import { gitComplaint, tryGit, verbOf } from "./git.ts";
import type { UserGitSettings } from "./user-settings.ts";

const NOTICEABLE = 2 * SECOND;
/** A filter may be installed in a cache, as in one of Poetry's environments. */
const RUN_NO_FILTER = ["rev-list", "rev-parse", "merge-base", "ls-files", "update-ref"];
const SETTINGS = ".git/config";
const BAD_SETTING = /^fatal: bad config line (\d+) in file \.git\/config$/m;
const MOST_LINES_MENDED = 20;

/** What running a program in a Workspace takes. */
export interface WorkspaceContext {
  launcher: Launcher;
  /** With no secret in it but those that the user has passed on. */
  env: Environment;
  user: UserGitSettings;
  signal(): AbortSignal;
  deadlineMs(): number;
  /** Tells `status` of a wait, until disposed of. */
  waitingFor(what: string): Disposable;
}

export interface GitLaunch {
  prefix: string[];
  env: Environment;
  signal: AbortSignal;
}

/** git in a Workspace. Its settings may run any program of the agent's, and that may never end. */
export class WorkspaceGit {
  constructor(
    readonly context: WorkspaceContext,
    private readonly path: string,
  ) {}

  /** What it printed. */
  async run(args: string[], input?: string): Promise<string> {
    const result = await this.try(args, input);
    if (result.code !== 0) throw new Failure(gitComplaint(args, result));
    return result.stdout.trimEnd();
  }

  /** What it printed, if anything. */
  async find(args: string[]): Promise<string | undefined> {
    return (await this.try(args)).stdout.trim() || undefined;
  }

  /** For output of any size: git is ended once this much has come. */
  beginningOf(args: string[], bytes: number): Promise<string> {
    const command = ["/bin/sh", "-c", `git "$@" | head -c ${bytes}`, "git", "-C", this.path, ...args];
    return this.launching(`git ${verbOf(args)}`, async ({ prefix, env, signal }) => {
      return (await exec([...prefix, ...command], { env, signal, timeout: this.context.deadlineMs() })).stdout;
    });
  }

  async succeeds(args: string[]): Promise<boolean> {
    return (await this.try(args)).code === 0;
  }

  async try(args: string[], input?: string): Promise<ExecResult> {
    for (let mended = 0; ; mended++) {
      const result = await this.#tryOnce(args, input);
      const badLine = BAD_SETTING.exec(result.stderr)?.[1];
      if (!badLine || mended === MOST_LINES_MENDED || !this.#commentOutSetting(Number(badLine))) return result;
    }
  }

  /** Gives `start` what it needs to start a program in the Workspace, and shows a slow one in `status`. */
  async launching<T>(what: string, start: (launch: GitLaunch) => Promise<T>, wishes?: LaunchWishes): Promise<T> {
    const { launcher, env, signal, waitingFor } = this.context;
    using held = new DisposableStack();
    const { prefix, env: inside } = held.use(launcher.prepare(env, wishes));
    held.adopt(
      setTimeout(() => held.use(waitingFor(`${what} in the Workspace`)), NOTICEABLE),
      clearTimeout,
    );
    return await start({ prefix, env: inside, signal: signal() });
  }

  #tryOnce(args: string[], input?: string): Promise<ExecResult> {
    const [verb = "", timeout] = [verbOf(args), this.context.deadlineMs()];
    return this.launching(
      `git ${verb}`,
      ({ prefix, env, signal }) => tryGit({ env, signal }, this.path, args, { prefix, input, timeout }),
      { withoutCaches: RUN_NO_FILTER.includes(verb) },
    );
  }

  /** One line that git can't read fails every command. */
  #commentOutSetting(line: number): boolean {
    const path = join(this.path, SETTINGS);
    const settings = isPlainPath(this.path, SETTINGS) ? readPlainFile(path) : undefined;
    if (settings === undefined) return false;
    const mended = settings.split("\n").map((text, index) => (index + 1 === line ? `# ${text}` : text));
    writePlainFile(path, mended.join("\n"));
    return true;
  }
}
