// A Run by hand waits for a blocker that is being run, and is refused for any other.

import { Failure } from "../../base/errors.ts";
import { someOf } from "../../base/text.ts";
import { readClaims } from "../../claim/refs.ts";
import { logsDir } from "../../config/settings.ts";
import type { Options } from "../../driver/options.ts";
import { Cache } from "../../git/cache.ts";
import type { Repo } from "../../github/client.ts";
import { sameName } from "../../github/issue-ref.ts";
import type { Issue } from "../../github/issues.ts";
import { type IssuePlace, labelOf, placeOf, subIssuesOf } from "../../github/relations.ts";
import { whoCanWrite } from "../../github/writers.ts";
import type { Ledger } from "../../ledger/schema.ts";
import { allShelves } from "../../record/layout.ts";
import type { Connection } from "../../run/run.ts";
import { openCommandsOf } from "../ownership.ts";
import { remoteOf, repoOf } from "./access.ts";
import { type Blocker, Order, reasonsFor } from "./order.ts";

/** A Run of one of its blockers may be about to start. */
export class Blocked extends Failure {}

/** It stands for these, and is not run itself. */
export class HasSubIssues extends Failure {
  constructor(
    readonly subIssues: number[],
    label: string,
  ) {
    super(
      `${label} stands for its open sub-issues (${someOf(subIssues.map((one) => `#${one}`))}). Run those, or to run it itself, add --force.`,
    );
  }
}

/** Pickup has seen to the order itself, and work that has begun goes on. */
export function keepsOrder({ began_for, force }: Options, ledger: Ledger): boolean {
  return began_for === "a person" && !force && !ledger.issue && !ledger.on_github;
}

/** Those that are left to wait for. */
export async function awaitedBlockers(
  connection: Connection,
  issue: Issue,
  base: string,
  options: Options,
): Promise<Blocker[]> {
  const repo = repoOf(connection);
  const cache = new Cache(connection.driver, repo.name, remoteOf(connection));
  const look = (): Promise<Blocker[]> => new Order(repo, cache, base, options.branch_prefix).blockersOf(issue);
  const first = await look();
  const idle = await notBeingRun(connection, first);
  // A Run that has just ended may have merged one since the first look.
  const blockers = idle.length > 0 ? await look() : first;
  const stuck = blockers.filter((one) => idle.some((other) => labelOf(other) === labelOf(one)));
  if (stuck.length === 0) return blockers;
  throw new Blocked(
    `${repo.name}#${issue.number} has to wait: ${reasonsFor(stuck)}. To run it all the same, add --force.`,
  );
}

export function isRunHere({ settings }: Connection, { repository, issue }: IssuePlace): boolean {
  const shelves = allShelves(logsDir(settings), []).filter((shelf) => sameName(shelf.repository, repository));
  return shelves.some((shelf) => openCommandsOf(shelf, issue).length > 0);
}

export async function checkHasNoSubIssues(connection: Connection, issue: Issue, blockers: Blocker[]): Promise<void> {
  const repo = repoOf(connection);
  const open = (await subIssuesOf(repo, issue)).filter(({ state }) => state === "open");
  if (open.length === 0) return;
  if (blockers.length > 0) throw new Blocked(`${repo.name}#${issue.number} has to wait: ${reasonsFor(blockers)}.`);
  const vouched = await vouchedSubIssues(repo, open);
  for (const { html_url } of open.filter((one) => !vouched.includes(one))) {
    connection.driver.log.warn(
      `${html_url} is left out: it is in another repository, or by someone who can't write. Run it by itself.`,
    );
  }
  throw new HasSubIssues(
    vouched.map(({ number }) => number),
    `${repo.name}#${issue.number}`,
  );
}

/** Nobody vouches for a sub-issue's text by choosing its parent. */
export async function vouchedSubIssues(repo: Repo, subIssues: Issue[]): Promise<Issue[]> {
  const here = subIssues.filter((one) => sameName(placeOf(one).repository, repo.name));
  const writers = await whoCanWrite(repo, [...new Set(here.flatMap(({ user }) => user?.login ?? []))]);
  return here.filter(({ user }) => writers.get(user?.login ?? ""));
}

async function notBeingRun(connection: Connection, blockers: Blocker[]): Promise<Blocker[]> {
  const mayBeRun = ({ is }: Blocker): boolean => is === "open";
  const others = blockers.filter((one) => !mayBeRun(one) || !isRunHere(connection, one));
  const inRepository = (one: Blocker): boolean =>
    mayBeRun(one) && sameName(one.repository, connection.repository.full_name);
  const claims = await readClaims(
    remoteOf(connection),
    others.filter(inRepository).map(({ issue }) => issue),
  );
  return others.filter((one) => !inRepository(one) || claims.get(one.issue)?.claim.state !== "live");
}
