// A Claim is the message of a parentless commit under refs/thirdshift/claims/. A push with a lease swaps it.

import * as v from "valibot";
import { TokenRejected, Transient } from "../base/errors.ts";
import { parseJson } from "../base/json.ts";
import { clip, oneLine } from "../base/text.ts";
import { SECOND } from "../base/time.ts";
import { git, lines } from "../git/git.ts";
import { type Remote, transferError } from "../git/remote.ts";
import { scratchRepository } from "../git/scratch.ts";
import { blankClaim, Claim, type FoundClaim } from "./schema.ts";

/** git has it without being given it. */
const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
const CLAIMS = "refs/thirdshift/claims/";
/** Past this many, asking for all is the shorter request. */
const MOST_NAMED = 100;

export interface Swap {
  issue: number;
  /** The commit that it must still be at, or null if there must be none. */
  from: string | null;
  /** Null deletes it. */
  to: Claim | null;
}

/** A swap's share of a push. */
export interface RefUpdate {
  ref: string;
  id: string;
  lease: string;
  refspec: string;
}

export async function readClaims(remote: Remote, issues: number[] | "all"): Promise<Map<number, FoundClaim>> {
  if (issues.length === 0) return new Map();
  const prefixesOf = (some: number[] | "all"): string[] =>
    some === "all" || some.length > MOST_NAMED ? [""] : some.map(String);
  const there = await remote.refs(prefixesOf(issues).map((prefix) => CLAIMS + prefix));
  const present = issues === "all" ? issues : issues.filter((issue) => there.has(CLAIMS + issue));
  if (there.size === 0 || present.length === 0) return new Map();

  using scratch = scratchRepository();
  // As patterns, because git fails for a named ref that has gone meanwhile.
  const prefixes = prefixesOf(present);
  const distinct = prefixes.filter((one) => !prefixes.some((other) => other !== one && one.startsWith(other)));
  const refspecs = [...new Set(distinct)].map((prefix) => `+${CLAIMS}${prefix}*:${CLAIMS}${prefix}*`);
  await remote.git(scratch.path, ["fetch", "--quiet", "--no-tags", "--no-auto-gc", "--", remote.url, ...refspecs]);

  const format = "--format=%(refname:lstrip=3) %(objectname) %(contents:subject)";
  const listing = lines(await git(remote.context, scratch.path, ["for-each-ref", format, CLAIMS]));
  return new Map(
    listing.map((line) => {
      const [issue, id = "", ...message] = line.split(" ");
      const parsed = v.safeParse(Claim, parseJson(message.join(" ")));
      // A later release's is somebody's, and lasts for as long as it is renewed.
      return [Number(issue), { id, claim: parsed.success ? parsed.output : blankClaim("unknown", 0) }];
    }),
  );
}

/** Why a push didn't land. */
export interface SwapRefusal {
  complaint: string;
  /** True if the token may not push at all. */
  isDenied: boolean;
}

/** One push, in which each swap succeeds or fails alone. Gives the new ids of those that succeeded, by issue. */
export async function swapClaims(remote: Remote, swaps: Swap[]): Promise<{ ids: Map<number, string> } & SwapRefusal> {
  using scratch = scratchRepository();
  const updates = await Array.fromAsync(swaps, (swap) => prepareSwap(remote, scratch.path, swap));
  const args = [
    "push",
    "--porcelain",
    ...updates.map(({ lease }) => lease),
    "--",
    remote.url,
    ...updates.map(({ refspec }) => refspec),
  ];
  const result = await remote.tryGit(scratch.path, args);
  const landed = new Set(lines(result.stdout).flatMap((line) => /^[ +*=-]\t\w*:(\S+)/.exec(line)?.[1] ?? []));
  const ids = new Map(
    swaps.flatMap(({ issue }, at) => (landed.has(CLAIMS + issue) ? [[issue, updates[at]?.id ?? ""] as const] : [])),
  );
  const error = result.code === 0 ? undefined : transferError(args, result);
  if (error instanceof Transient && ids.size === 0) throw error;
  const complaint = clip(oneLine(error?.output ?? error?.message ?? ""), 300);
  return { ids, complaint, isDenied: error instanceof TokenRejected };
}

/** Writes the new commit into the repository that will push it. */
export async function prepareSwap({ context }: Remote, gitDir: string, { issue, from, to }: Swap): Promise<RefUpdate> {
  const write = (type: string, input: string): Promise<string> =>
    git(context, gitDir, ["hash-object", "-w", "-t", type, "--stdin"], { input });
  const who = `thirdshift <thirdshift@invalid> ${Math.floor(Date.now() / SECOND)} +0000`;
  // Several racers can all win with the same commit.
  const message = JSON.stringify({ ...to, nonce: crypto.randomUUID() });
  const id = to ? await write("commit", `tree ${EMPTY_TREE}\nauthor ${who}\ncommitter ${who}\n\n${message}\n`) : "";
  const ref = CLAIMS + issue;
  return { ref, id, lease: `--force-with-lease=${ref}:${from ?? ""}`, refspec: `${id}:${ref}` };
}
