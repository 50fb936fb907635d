import { MINUTE, SECOND } from "../base/time.ts";
import { workspacePath } from "../config/paths.ts";
import { logsDir } from "../config/places.ts";
import { appKeyPath, type Settings } from "../config/settings.ts";
import type { GitContext } from "../git/git.ts";
import { type RepositoryAddress, readUserGitSettings } from "../git/user-settings.ts";
import { Workspace } from "../git/workspace.ts";
import type { WorkspaceContext } from "../git/workspace-git.ts";
import { UNCONFINED } from "../sandbox/launcher.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import type { Driver } from "./driver.ts";
import { withoutSecretVariables } from "./environment.ts";
import type { Options } from "./options.ts";

/** For git in a Workspace while a person is waiting, as at a stop or a prune. */
export const SHORT_DEADLINE = 10 * SECOND;

type Waiting = Pick<WorkspaceContext, "deadlineMs" | "waitingFor">;

export interface WorkspaceRequest {
  place: RepositoryAddress;
  branch: string;
  settings: Settings;
  options: Pick<Options, "sandbox" | "pass_env" | "session">;
  /** The Harness, if one is to run there. */
  executable?: string;
}

/** For a Run. It makes no folder: there may be no such Workspace yet. */
export function workspaceOf(driver: Driver, request: WorkspaceRequest): Promise<Workspace> {
  const patience = Math.max(request.options.session.silence_minutes * MINUTE, SHORT_DEADLINE);
  return openWorkspace(driver, request, {
    deadlineMs: () => (driver.isStopping ? SHORT_DEADLINE : patience),
    waitingFor(what) {
      const line = driver.waitingLine();
      line.set(`for ${what}`);
      return line;
    },
  });
}

export async function openWorkspace(
  context: GitContext,
  { place, branch, settings, options, executable }: WorkspaceRequest,
  { deadlineMs = () => SHORT_DEADLINE, waitingFor = () => new DisposableStack() }: Partial<Waiting> = {},
): Promise<Workspace> {
  const { repository } = place;
  const user = await readUserGitSettings(context, place);
  const programs = executable ? [executable] : [];
  const hidden = { logsDir: logsDir(settings), appKeyFile: appKeyPath(settings) };
  const plan = { ...options.sandbox, ...hidden, repository, branch, programs, git: user };
  const launcher = options.sandbox.enabled ? new Sandbox(plan) : UNCONFINED;
  const env = withoutSecretVariables(context.env, options.pass_env);
  return new Workspace(
    { launcher, env, user, signal: () => context.signal, deadlineMs, waitingFor },
    workspacePath(repository, branch),
    branch,
  );
}
