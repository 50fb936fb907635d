import type { Environment } from "../proc/self.ts";
import type { Room } from "./room.ts";

/** Starts everything that runs in a Workspace: the Harness, hooks and the driver's own git. */
export interface Launcher {
  readonly isConfined: boolean;
  /** Fails unless a launch can start. It needs no Workspace, and makes nothing. */
  try(): Promise<void>;
  /** `furnish` is only called for a confined launch, which starts with an empty home. */
  prepare(env: Environment, furnish?: (room: Room) => void): Launch;
  /** The paths that a failure's text complains of and that the Sandbox keeps from it, each with its setting. */
  withheldIn(text: string): Withheld[];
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
  try: async () => {},
  prepare: (env) => ({ prefix: [], env, [Symbol.dispose]() {} }),
  withheldIn: () => [],
};
