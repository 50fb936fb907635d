import { Failure } from "../base/errors.ts";
import { SECOND } from "../base/time.ts";
import type { ExecResult } from "../proc/exec.ts";
import { exec } from "../proc/exec.ts";
import type { Environment } from "../proc/self.ts";
import type { Launcher } from "../sandbox/launcher.ts";
import { gitComplaint, tryGit, verbOf } from "./git.ts";
import type { UserGitSettings } from "./user-settings.ts";

const NOTICEABLE = 2 * SECOND;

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

  try(args: string[], input?: string): Promise<ExecResult> {
    return this.launching(`git ${verbOf(args)}`, ({ prefix, env, signal }) =>
      tryGit({ env, signal }, this.path, args, { prefix, input, timeout: this.context.deadlineMs() }),
    );
  }

  /** Gives `start` what it needs to start a program in the Workspace, and shows a slow one in `status`. */
  async launching<T>(
    what: string,
    start: (launch: { prefix: string[]; env: Environment; signal: AbortSignal }) => Promise<T>,
  ): Promise<T> {
    const { launcher, env, signal, waitingFor } = this.context;
    using held = new DisposableStack();
    const { prefix, env: inside } = held.use(launcher.prepare(env));
    held.adopt(
      setTimeout(() => held.use(waitingFor(`${what} in the Workspace`)), NOTICEABLE),
      clearTimeout,
    );
    return await start({ prefix, env: inside, signal: signal() });
  }
}
