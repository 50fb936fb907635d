import { MARK_VARIABLE } from "./marks.ts";

export type Environment = Record<string, string | undefined>;

/** The command line that starts this same program: the compiled binary, or Bun with the installed source. */
export function selfCommand(...args: string[]): string[] {
  const compiled = Bun.main.startsWith("/$bunfs/");
  return compiled ? [process.execPath, ...args] : [process.execPath, ...process.execArgv, Bun.main, ...args];
}

/** Spread over an environment, this takes the variables out of it. */
export function unset(names: string[]): Environment {
  return Object.fromEntries(names.map((name) => [name, undefined]));
}

/** For a process that must outlive this one, and any agent that this one was started by. */
export function unmarkedEnvironment(): Environment {
  return { ...process.env, [MARK_VARIABLE]: undefined };
}
