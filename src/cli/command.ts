// What commands share. citty defines and runs them, once `strictly` has passed their arguments.
import type { ArgsDef, CommandDef } from "citty";

declare module "citty" {
  interface CommandMeta {
    examples?: string[];
  }
}

/** A positional whose name ends in `...` takes any number of words. `run` resolves to whether it succeeded. */
// biome-ignore lint/suspicious/noExplicitAny: citty's own type for a command with any arguments.
export type CliCommand = CommandDef<any>;

export const REF = { type: "positional", description: "A Command id, URL, owner/repo#7 or 7", required: true } as const;
export const JSON_FLAG = { type: "boolean", description: "Print JSON" } as const;
export const FLEET_FLAGS = {
  host: { type: "string", valueHint: "HOST,...", description: "Ask this host over ssh; may be repeated" },
  fleet: { type: "boolean", description: "Ask the hosts in fleet.hosts" },
} as const;

/** citty allows `args` to be a function or a promise. Ours are plain objects. */
export function argsOf(command: CliCommand): ArgsDef {
  return command.args ?? {};
}
