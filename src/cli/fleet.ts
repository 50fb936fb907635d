// Finding the host that has a ref's Command, and running a command there.

import { isatty } from "node:tty";
import { Failure } from "../base/errors.ts";
import { someOf } from "../base/text.ts";
import type { Settings } from "../config/settings.ts";
import type { StoredCommand } from "../record/reader.ts";
import { issueLabel } from "../record/schema.ts";
import { NoSuchCommand } from "../status/find.ts";
import { describe } from "../status/report.ts";
import { Command } from "../status/schema.ts";
import { ASKED_VARIABLE, askEach, askHost, sshCommand } from "../status/ssh.ts";
import { warn } from "./output.ts";
import { findCommand, plainRef } from "./refs.ts";
import { type FleetFlags, hostsOf } from "./values.ts";

/** The Commands that some refs mean. */
export interface Whereabouts {
  here: StoredCommand[];
  /** Their ids, by ssh destination. */
  elsewhere: Map<string, string[]>;
}

export const THE_TERMINAL = Symbol();

type Found = { host: string; command: Command } | { host?: undefined; command: Command; stored: StoredCommand };

export async function locate(refs: string[], flags: FleetFlags, settings: Settings): Promise<Whereabouts> {
  const found = await Promise.all(refs.map((ref) => locateOne(ref, flags, settings)));
  const whereabouts: Whereabouts = { here: [], elsewhere: new Map() };
  for (const one of new Map(found.map((each) => [each.command.id, each])).values()) {
    if (one.host === undefined) whereabouts.here.push(one.stored);
    else whereabouts.elsewhere.getOrInsert(one.host, []).push(one.command.id);
  }
  return whereabouts;
}

/** Does `here` for this host's Commands, and runs the same command on each other host. */
export async function onTheirHosts(
  { here, elsewhere }: Whereabouts,
  locally: (commands: StoredCommand[]) => Promise<boolean> | boolean,
  there: (host: string, ids: string[]) => Promise<boolean>,
): Promise<boolean> {
  const remote = [...elsewhere].map(([host, ids]) => there(host, ids));
  return (await Promise.all([here.length === 0 || locally(here), ...remote])).every(Boolean);
}

/** Its output is this command's own. */
export async function runThere(
  host: string,
  args: (string | false | undefined)[],
  input?: string | typeof THE_TERMINAL,
): Promise<boolean> {
  const command = sshCommand(
    host,
    args.filter((arg) => typeof arg === "string"),
    input === THE_TERMINAL ? "with a terminal" : undefined,
  );
  const stdin = input === THE_TERMINAL ? "inherit" : new Blob([input ?? ""]);
  return (await Bun.spawn(command, { stdio: [stdin, "inherit", "inherit"] }).exited) === 0;
}

/** For colours and the width, where there is one. */
export function anyTerminal(): typeof THE_TERMINAL | undefined {
  return isatty(0) && isatty(1) ? THE_TERMINAL : undefined;
}

async function locateOne(ref: string, flags: FleetFlags, settings: Settings): Promise<Found> {
  const named = hostsOf(flags, settings);
  const local =
    flags.host && !flags.fleet ? new NoSuchCommand(`There is no Command for ${ref}`) : findHere(ref, settings);
  const mayAsk = local instanceof NoSuchCommand && !process.env[ASKED_VARIABLE];
  const hosts = named.length === 0 && mayAsk ? settings.fleet.hosts : named;
  if (hosts.length === 0) return local instanceof NoSuchCommand ? Promise.reject(local) : local;

  const question = { args: ["show", "--json", "--", plainRef(ref, settings)], schema: Command, telltale: "process_id" };
  const { answers, unreachable } = await askEach(hosts, (host) => askHost(host, question));
  const all: Found[] = [
    ...(local instanceof NoSuchCommand ? [] : [local]),
    ...answers.map(({ host, answer }) => ({ host, command: answer })),
  ];
  const doubts = unreachable
    .filter(({ reason }) => !reason.includes("There is no Command"))
    .map(({ host, reason }) => `${host}: ${reason}`);
  const issues = [...new Set(all.map(({ command }) => issueLabel(command).toLowerCase()))];
  if (issues.length > 1)
    throw new Failure(`${ref} is an issue of several repositories. Name one: ${issues.sort().join(", ")}`);

  // An issue that has moved between hosts is where it is live, or was run last.
  const rank = ({ command }: Found): string => `${command.state === "live" ? 1 : 0} ${command.started_at}`;
  const [best] = all.sort((a, b) => rank(b).localeCompare(rank(a)));
  if (!best)
    throw new Failure(
      [`There is no Command for ${ref} on ${someOf([...(flags.host ? [] : ["this host"]), ...hosts])}`, ...doubts].join(
        ". ",
      ),
    );
  for (const doubt of doubts) warn(`could not ask ${doubt}`);
  return best;
}

function findHere(ref: string, settings: Settings): Found | NoSuchCommand {
  try {
    const stored = findCommand(ref, settings);
    return describe([stored]).map((command) => ({ command, stored }))[0] ?? new NoSuchCommand(ref);
  } catch (error) {
    if (error instanceof NoSuchCommand) return error;
    throw error;
  }
}
