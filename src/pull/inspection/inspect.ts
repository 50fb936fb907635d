// The look at new commits before they are pushed. It reads the cache, which no agent can have configured.

import { Failure } from "../../base/errors.ts";
import { oneLine, someOf } from "../../base/text.ts";
import type { NewFile } from "../../git/contents.ts";
import { readIssue } from "../../github/issues.ts";
import { unlessRefused } from "../../github/transport.ts";
import { canWrite } from "../../github/writers.ts";
import { receivedOf } from "../../ledger/ledger.ts";
import type { Ledger } from "../../ledger/schema.ts";
import { fetchBase } from "../branches.ts";
import type { Delivery } from "../delivery.ts";
import type { Finding } from "./finding.ts";
import { byHooks } from "./hooks.ts";
import { inChange, inMessage, LARGEST_FILE, oversized } from "./mistakes.ts";
import { Scanner } from "./scanner.ts";
import { findSecrets } from "./secrets.ts";

const WORKFLOW_CHANGED = "a workflow changed";

/** The same tip is inspected when its Session ends, and again at the push. */
const lastInspected = new WeakMap<Ledger, { work: Work; findings: Finding[] }>();

interface Work {
  tip: string;
  /** True if it is done, so that a commit may close its issue. */
  isWhole: boolean;
}

export async function inspect(delivery: Delivery, work: Work): Promise<Finding[]> {
  const { cache, workspace, ledger } = delivery;
  await cache.take(workspace, work.tip);
  await cache.takeLfs(workspace.path);
  const findings = withoutWaived(delivery, await inspectAgainstBase(delivery, work));
  // Last, because they may run the whole test suite.
  if (!findings.some(stopsPush) && work.tip !== ledger.head) findings.push(...(await byHooks(delivery, work.tip)));
  lastInspected.set(ledger, { work, findings });
  return findings;
}

/** What this driver has found in the same work already, if it has looked. */
export function earlierFindings({ ledger }: Delivery, work: Work): Finding[] | undefined {
  const last = lastInspected.get(ledger);
  return last && Bun.deepEquals(last.work, work) ? last.findings : undefined;
}

export function stopsPush({ effect }: Finding): boolean {
  return effect === "stops the push" || effect === "needs --force";
}

/** It is no failure of git's or GitHub's: nothing has been tried. */
export class PushStopped extends Failure {
  constructor(stopping: Finding[]) {
    const what = stopping.map(({ what, output }) => (output ? `${what}: ${oneLine(output.slice(-500))}` : what));
    const mayForce = stopping.every(({ effect }) => effect === "needs --force");
    super(
      `Inspection stopped the push: ${someOf(what, 5)}. Mend that in the Workspace, or run it again to have the ` +
        `agent mend it${mayForce ? ". If it is as it should be, add --force" : ""}`,
      stopping.find(({ output }) => output)?.output,
    );
  }
}

/** The agent may have fetched a newer Base branch by itself, and what is there is no finding. */
async function inspectAgainstBase(delivery: Delivery, work: Work): Promise<Finding[]> {
  const { ledger } = delivery;
  const known = receivedOf(ledger, ledger.base).at(-1) ?? (await fetchBase(delivery));
  const findings = await inspectCommits(delivery, work, known);
  const newest = findings.length > 0 ? await fetchBase(delivery) : known;
  return newest === known ? findings : inspectCommits(delivery, work, newest);
}

function withoutWaived({ driver, options, ledger }: Delivery, findings: Finding[]): Finding[] {
  const isWaived = ({ effect, kind }: Finding): boolean =>
    effect === "needs --force" && (kind === WORKFLOW_CHANGED ? options.force : ledger.waives_credentials);
  for (const { what } of findings.filter(isWaived)) driver.log.once(`Let through by --force: ${what}`);
  return findings.filter((finding) => !isWaived(finding));
}

async function inspectCommits(delivery: Delivery, { tip, isWhole }: Work, base: string): Promise<Finding[]> {
  const { cache, ledger, issueNumber } = delivery;
  const bases = [base, ...receivedOf(ledger, ledger.base)];
  const [ofBranch, pastHead, fork] = await Promise.all([
    cache.history.commitsOnlyIn([tip], bases),
    // Not what was there once: a branch that a person deleted, and then had made again, is all new.
    ledger.head ? cache.history.commitsOnlyIn([tip], [...bases, ledger.head]) : undefined,
    cache.mergeBase(tip, base),
  ]);
  const unpushed = (pastHead ?? ofBranch).toReversed();
  const byAgents = new Set([...ledger.made, ...unpushed]);
  const [files, messages, ofChange] = await Promise.all([
    cache.contents.filesOf(unpushed),
    cache.contents.messagesOf(ofBranch.filter((commit) => byAgents.has(commit))),
    inChange(cache, fork, tip),
  ]);
  const sizes = await cache.contents.sizesOf(files.flatMap(({ blob }) => blob ?? []));
  const readable = files.filter(({ blob = "" }) => (sizes.get(blob) ?? 0) <= LARGEST_FILE);
  const content = { commits: unpushed, files: readable, base, pushed: ledger.head };

  return [
    ...(await findSecrets(cache, await Scanner.for(delivery), content)),
    ...oversized(files, sizes),
    ...(await strangersWorkflows(delivery, files)),
    ...ofChange,
    ...[...messages].flatMap(([commit, message]) =>
      inMessage(commit, message, ledger.repository, isWhole ? issueNumber : null).map((finding) => ({
        ...finding,
        isPushed: !unpushed.includes(commit),
      })),
    ),
  ];
}

/** A workflow runs as soon as it is pushed, with the repository's secrets and before anyone has looked at it. */
async function strangersWorkflows({ repo, issueNumber }: Delivery, files: NewFile[]): Promise<Finding[]> {
  const paths = new Set(files.map(({ path }) => path).filter((path) => /^\.github\/workflows(\/|$)/i.test(path)));
  if (paths.size === 0) return [];
  const author = (await readIssue(repo, issueNumber)).user?.login;
  if (author && (await unlessRefused(canWrite(repo, author)))) return [];
  return [
    {
      kind: WORKFLOW_CHANGED,
      what: `it changes a workflow (${someOf([...paths])}) for an issue whose author can't write to the repository`,
      remedy: "Rewrite the commits that are not yet pushed without that, and describe the change in your last message.",
      effect: "needs --force",
    },
  ];
}
