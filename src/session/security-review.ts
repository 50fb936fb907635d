import { Failure } from "../base/errors.ts";
import { count } from "../base/text.ts";
import { hasCommits } from "../ledger/commits.ts";
import { remember, withHoldAdded, withHolds } from "../ledger/ledger.ts";
import type { Finding, Hold } from "../ledger/schema.ts";
import { type ReportedFinding, readVerdict, strayFindingsIn } from "./last-message.ts";
import { type Brief, securityReviewPrompt } from "./prompts.ts";
import type { Assignment, Finished, LooseEnd, SessionHost } from "./session.ts";

const NO_VERDICT: LooseEnd = {
  name: "no verdict",
  reason: "Your last message did not end with a valid JSON verdict. Give it now, with nothing after it.",
};

const LEFT_OVER: Hold = {
  kind: "leftovers",
  reason: "the Security review left work uncommitted, or off the branch (see the Command log)",
};

/** A fresh Session, which owes the change nothing, reviews it before it is pushed. */
export function reviewing(host: SessionHost, brief: Brief): Assignment {
  return {
    name: "Security review",
    async begin() {
      await remember(host.ledger, { unfinished: { kind: "Security review", began_on: await host.workspace.tip() } });
      return { prompt: securityReviewPrompt(brief, host.ledger.findings), conversation: null };
    },
    async looseEnds(said) {
      const verdict = readVerdict(said);
      await keepOpenFindings(host, verdict ?? strayFindingsIn(said));
      return verdict ? [] : [NO_VERDICT];
    },
    finish: (finished) => finish(host, finished),
  };
}

/** A Resume may follow, and the verdict after it may speak only of what that was about. */
async function keepOpenFindings({ ledger, workspace }: SessionHost, reported: ReportedFinding[]): Promise<void> {
  const fresh = reported.filter((one) => one.status === "open" && !ledger.findings.some((old) => isSame(old, one)));
  if (fresh.length === 0) return;
  const commit = await workspace.tip();
  const findings = [...ledger.findings, ...fresh.map(({ severity, summary }) => ({ severity, summary, commit }))];
  const reason = `the Security review left ${count(findings.length, "finding")} open (see its Session log)`;
  await remember(ledger, { findings, holds: withHolds(ledger.holds, "Security finding", [reason]) });
}

/** The details go to the local log and the Ledger only: a Hold's reason travels to notifications and other hosts. */
async function finish(host: SessionHost, { said, open, leftovers }: Finished): Promise<void> {
  const { driver, ledger, workspace } = host;
  const tip = await workspace.tip();
  if (!(await hasCommits(host))) throw new Failure("the Security review took out every commit (see the Session log)");
  if (!ledger.unfinished && ledger.reviewed === tip) return;

  const verdict = readVerdict(said);
  const reported = verdict ?? [];
  for (const { status, severity, summary } of reported) driver.log.info(`Finding (${severity}, ${status}): ${summary}`);

  // A fix takes a commit: this review's own, or for an earlier finding any since that was made.
  const foundIn = (one: ReportedFinding): string =>
    ledger.findings.find((old) => isSame(old, one))?.commit ?? open.began_on;
  const uncommitted = reported.filter(
    (one) => one.status === "fixed" && (foundIn(one) === tip || leftovers.length > 0),
  );
  const fixed = reported.filter((one) => one.status === "fixed" && !uncommitted.includes(one));
  const unmentioned = ledger.findings.filter((old) => !reported.some((one) => isSame(old, one)));
  const stillOpen = [...unmentioned, ...reported.filter(({ status }) => status === "open")];
  const reasons = [
    !verdict && "the Security review gave no verdict",
    stillOpen.length > 0 && `the Security review left ${count(stillOpen.length, "finding")} open (see the Command log)`,
    uncommitted.length > 0 && "the Security review reported a fix, but left it uncommitted",
  ].filter((reason) => reason !== false);
  for (const { severity, summary } of unmentioned) driver.log.info(`Finding (${severity}, still open): ${summary}`);

  // The name of a proof of concept tells what it proves.
  for (const reason of leftovers) driver.log.info(`After the Security review: ${reason}`);
  const left: Hold[] = leftovers.length > 0 ? [LEFT_OVER] : [];
  await remember(ledger, {
    reviewed: tip,
    unfinished: null,
    fixed: [
      ...ledger.fixed,
      ...fixed.map((one) => ({ severity: one.severity, summary: one.summary, commit: foundIn(one) })),
    ],
    findings: [...stillOpen, ...uncommitted].map((one) => ({
      severity: one.severity,
      summary: one.summary,
      commit: tip,
    })),
    holds: left.reduce(withHoldAdded, withHolds(ledger.holds, "Security finding", reasons)),
  });
}

function isSame(earlier: Finding, reported: ReportedFinding): boolean {
  const words = (text: string): string => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  return words(reported.summary).includes(words(earlier.summary));
}
