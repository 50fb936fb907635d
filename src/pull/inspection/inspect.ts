// The look at new commits before they are pushed. It reads the cache, which no agent can have configured.
import { clip, oneLine, someOf } from "../../base/text.ts";
import type { NewFile } from "../../git/contents.ts";
import { prePushRefusal } from "../../git/hooks.ts";
import { canWrite, readIssue } from "../../github/issues.ts";
import { unlessRefused } from "../../github/transport.ts";
import { receivedOf } from "../../ledger/ledger.ts";
import type { Ledger } from "../../ledger/schema.ts";
import { fetchBase } from "../branches.ts";
import type { Delivery } from "../delivery.ts";
import type { Finding } from "./finding.ts";
import { inChange, inMessage, LARGEST_FILE, oversized } from "./mistakes.ts";
import { findSecrets } from "./secrets.ts";

/** The last tip that nothing was found in. The same one is inspected when its Session ends, and again at the push. */
const cleanTips = new WeakMap<Ledger, string>();

/** `isWhole` if the work is done, so that a commit may close its issue. */
export async function inspect(delivery: Delivery, tip: string, isWhole: boolean): Promise<Finding[]> {
  const { cache, workspace, ledger, options } = delivery;
  if (cleanTips.get(ledger) === `${tip} ${isWhole}`) return [];
  await cache.take(workspace, tip);
  await cache.takeLfs(workspace.path);

  const known = receivedOf(ledger, ledger.base).at(-1);
  let findings = known ? await inspectCommits(delivery, { tip, base: known, isWhole }) : undefined;
  // The agent may have fetched a newer Base branch by itself, and what is there is no finding.
  const base = findings?.length === 0 ? known : await fetchBase(delivery);
  if (!findings || (base && base !== known))
    findings = await inspectCommits(delivery, { tip, base: base ?? "", isWhole });
  findings = findings.filter(({ effect }) => !(effect === "doubt" && options.force));

  // Last, because it may run the whole test suite.
  if (!findings.some(stopsPush)) findings.push(...(await byHooks(delivery, tip)));
  if (findings.length === 0) cleanTips.set(ledger, `${tip} ${isWhole}`);
  return findings;
}

export function stopsPush({ effect }: Finding): boolean {
  return effect === "stop" || effect === "doubt";
}

/** Why a push is refused, and what a person can do. */
export function refusalFor(findings: Finding[]): string {
  const stopping = findings.filter(stopsPush);
  const what = stopping.map(({ what, output }) =>
    output ? `${what}: ${clip(oneLine(output.slice(-500)), 500)}` : what,
  );
  const force = stopping.every(({ effect }) => effect === "doubt") ? ", or with --force if it is as it should be" : "";
  return `Inspection stopped the push: ${someOf(what, 5)}. Mend that in the Workspace, or run it again for the agent to${force}`;
}

async function inspectCommits(
  delivery: Delivery,
  { tip, base, isWhole }: { tip: string; base: string; isWhole: boolean },
): Promise<Finding[]> {
  const { driver, cache, ledger, issueNumber } = delivery;
  const bases = [base, ...receivedOf(ledger, ledger.base)];
  // Not what was there once: a branch that a person deleted, and then had made again, is all new.
  const onGitHub = ledger.head ? [...bases, ledger.head] : bases;
  const [all, newestFirst, fork] = await Promise.all([
    cache.history.commitsOnlyIn([tip], bases),
    cache.history.commitsOnlyIn([tip], onGitHub),
    cache.mergeBase(tip, base),
  ]);
  const commits = newestFirst.toReversed();
  const [ours, unpushed] = [new Set([...ledger.made, ...commits]), new Set(commits)];
  const [files, messages, ofChange] = await Promise.all([
    cache.contents.filesOf(commits),
    cache.contents.messagesOf(all.filter((commit) => ours.has(commit))),
    inChange(cache, fork, tip),
  ]);
  const sizes = await cache.contents.sizesOf(files.flatMap(({ blob }) => blob ?? []));
  const readable = files.filter(({ blob = "" }) => (sizes.get(blob) ?? 0) <= LARGEST_FILE);

  return [
    ...(await findSecrets(cache, driver.secrets, { commits, files: readable, base, pushed: ledger.head })),
    ...oversized(files, sizes),
    ...(await strangersWorkflows(delivery, files)),
    ...ofChange,
    ...[...messages].flatMap(([commit, message]) =>
      inMessage(commit, message, ledger.repository, isWhole ? issueNumber : null).map((finding) => ({
        ...finding,
        isPushed: !unpushed.has(commit),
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
      kind: "a workflow changed",
      what: `it changes a workflow (${someOf([...paths])}) for an issue whose author can't write to the repository`,
      remedy: "Rewrite the commits that are not yet pushed without that, and describe the change in your last message.",
      effect: "doubt",
    },
  ];
}

async function byHooks({ cache, workspace, ledger, driver }: Delivery, commit: string): Promise<Finding[]> {
  const refusal = await prePushRefusal(workspace, { url: cache.remote.url, commit, from: ledger.head });
  if (refusal === undefined) return [];
  const remedy = "Mend what it complains of. Don't change or remove the hook.";
  return [
    {
      kind: "a hook refusing",
      what: "a pre-push hook refuses it",
      remedy,
      effect: "stop",
      output: driver.log.redact(refusal),
    },
  ];
}
