// Finding the host that has a ref's Command, and running a command there.

import { isatty } from "node:tty";
import { Failure } from "../base/errors.ts";
import { someOf } from "../base/text.ts";
import type { Settings } from "../config/settings.ts";
import type { StoredCommand } from "../record/reader.ts";
import { issueLabel } from "../record/schema.ts";
import { NoSuchCommand } from "../status/find.ts";
import { withLiveness } from "../status/report.ts";
import { Command } from "../status/schema.ts";
import { afterLogin, askEach, askedAs, askHost, sshCommand } from "../status/ssh.ts";
import { warn, write } from "./output.ts";
import { findCommand, isId, plainRef } from "./refs.ts";
import { type FleetFlags, hostsOf } from "./values.ts";

/** The Commands that some refs mean. */
export interface Whereabouts {
  here: StoredCommand[];
  /** Their ids, by ssh destination. */
  elsewhere: Map<string, string[]>;
}

export const THE_TERMINAL = Symbol();

type Found = { host: string; command: Command } | { host?: undefined; command: Command; stored: StoredCommand };

/** To read, this host's Command will do. To act, it may have been overtaken by a Run elsewhere. */
type Purpose = "to read" | "to act";

export async function locate(
  refs: string[],
  flags: FleetFlags,
  settings: Settings,
  purpose: Purpose,
): Promise<Whereabouts> {
  const [onlyHost, another] = flags.fleet ? [] : hostsOf(flags, settings);
  if (onlyHost && !another && refs.every(isId)) {
    return { here: [], elsewhere: new Map([[onlyHost, refs.map((id) => id.trim())]]) };
  }
  const found = await Promise.all(refs.map((ref) => locateOne(ref, flags, settings, purpose)));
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
  const words = args.filter((arg) => typeof arg === "string");
  if (input === THE_TERMINAL) {
    return (
      (await Bun.spawn(sshCommand(host, words, "with a terminal"), { stdio: ["inherit", "inherit", "inherit"] })
        .exited) === 0
    );
  }
  const ssh = Bun.spawn(sshCommand(host, words), { stdio: [new Blob([input ?? ""]), "pipe", "inherit"] });
  for await (const chunk of afterLogin(ssh.stdout)) if (!write(chunk)) break;
  return (await ssh.exited) === 0;
}

/** For colours and the width, where there is one. */
export function anyTerminal(): typeof THE_TERMINAL | undefined {
  return isatty(0) && isatty(1) ? THE_TERMINAL : undefined;
}

export async function locateOne(ref: string, flags: FleetFlags, settings: Settings, purpose: Purpose): Promise<Found> {
  const here = flags.host && !flags.fleet ? undefined : findHere(ref, settings);
  const local = here instanceof NoSuchCommand ? undefined : here;
  const isSettled = local && (purpose === "to read" || isId(ref) || local.command.state === "live");
  const named = hostsOf(flags, settings);
  const hosts = named.length > 0 || isSettled || askedAs() ? named : settings.fleet.hosts;
  if (hosts.length === 0) return local ?? Promise.reject(here);

  const plain = local && !isId(ref) ? issueLabel(local.command) : plainRef(ref, settings);
  const { found, doubts } = await lookOn(hosts, plain);
  const best = likeliest(ref, local ? [local, ...found] : found);
  if (!best) {
    const places = someOf(here ? ["this host", ...hosts] : hosts);
    throw new Failure([`There is no Command for ${ref} on ${places}`, ...doubts].join(". "));
  }
  if (doubts[0] && purpose === "to act" && /^\d+$/.test(plain)) {
    throw new Failure(`${ref} may mean another issue on ${doubts[0]}. Name it in full: ${issueLabel(best.command)}`);
  }
  for (const doubt of doubts) warn(`could not ask ${doubt}`);
  return best;
}

async function lookOn(hosts: string[], ref: string): Promise<{ found: Found[]; doubts: string[] }> {
  const question = { args: ["show", "--json", "--", ref], schema: Command, telltale: "process_id" };
  const { answers, unreachable } = await askEach(hosts, (host) => askHost(host, question));
  const reasons = unreachable.map(({ host, reason }) => `${host}: ${reason.replace(/^thirdshift: /, "")}`);
  const ambiguity = reasons.find((reason) => reason.includes("of several repositories"));
  if (ambiguity) throw new Failure(ambiguity);
  return {
    found: answers.map(({ host, answer }) => ({ host, command: { ...answer, host } })),
    doubts: reasons.filter((reason) => !reason.includes("There is no Command")),
  };
}

/** An issue that has moved between hosts is where it is live, or else still open here, or else was run last. */
function likeliest(ref: string, all: Found[]): Found | undefined {
  const issues = [...new Set(all.map(({ command }) => issueLabel(command).toLowerCase()))];
  if (issues.length > 1) {
    throw new Failure(`${ref} is an issue of several repositories. Name one: ${issues.sort().join(", ")}`);
  }
  const newestFirst = all.toSorted((a, b) => b.command.started_at.localeCompare(a.command.started_at));
  return (
    newestFirst.find(({ command }) => command.state === "live") ??
    newestFirst.find(({ host, command }) => host === undefined && command.state !== "ended") ??
    newestFirst[0]
  );
}

function findHere(ref: string, settings: Settings): Found | NoSuchCommand {
  try {
    const stored = findCommand(ref, settings);
    return withLiveness([stored]).map((command) => ({ command, stored }))[0] ?? new NoSuchCommand(ref);
  } catch (error) {
    if (error instanceof NoSuchCommand) return error;
    throw error;
  }
}
