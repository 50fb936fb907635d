import type { Environment } from "../proc/self.ts";
import type { Room } from "./room.ts";

/** Starts everything that runs in a Workspace: the Harness, hooks and the driver's own git. */
export interface Launcher {
  readonly isConfined: boolean;
  /**
   * Fails unless a launch can start. It needs no Workspace, and makes nothing. Its receipt spares any launcher that is
   * just like it the trial.
   */
  try(receipt?: string): Promise<string>;
  prepare(env: Environment, wishes?: LaunchWishes): Launch;
  /** The paths that a failure's text complains of and that the Sandbox keeps from it, each with its setting. */
  withheldIn(text: string): Withheld[];
}

/** They matter only for a confined launch. */
export interface LaunchWishes {
  /** Fills its home, which starts empty. */
  furnish?(room: Room): void;
  /** For a git that runs no other program. The repository's caches are a quarter of what a launch costs. */
  withoutCaches?: boolean;
}

/** Dispose of it once its processes have ended. */
export interface Launch extends Disposable {
  /** What to put before the command. */
  prefix: string[];
  env: Environment;
}

export interface Withheld {
  path: string;
  setting: "sandbox.read" | "sandbox.write";
}

export const UNCONFINED: Launcher = {
  isConfined: false,
  try: async () => "",
  prepare: (env) => ({ prefix: [], env, [Symbol.dispose]() {} }),
  withheldIn: () => [],
};
