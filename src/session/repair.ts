import { clip, someOf } from "../base/text.ts";
import { pathsOf } from "../git/changes.ts";
import { withTestsDroppedBy } from "../ledger/commits.ts";
import { remember, withHoldAdded } from "../ledger/ledger.ts";
import type { Hold, RepairNeed } from "../ledger/schema.ts";
import { describedBy, handoverOf, NO_HANDOVER, questionIn } from "./handover.ts";
import { readHandover } from "./last-message.ts";
import { type Brief, repairCiPrompt, repairConflictPrompt, repairPushPrompt } from "./prompts.ts";
import type { Assignment, Finished, LooseEnd, SessionHost } from "./session.ts";

const LONGEST_NOTE = 2000;

/** Mends red CI, a conflict or a refused push. `describeFailures` gives the failing checks with their logs. */
export function repairing(
  host: SessionHost,
  brief: Brief,
  need: RepairNeed,
  describeFailures: (names: string[]) => Promise<string>,
): Assignment {
  const { ledger, workspace } = host;
  const stopped = (): ((typeof ledger)["unfinished"] & { kind: "Repair" }) | null =>
    ledger.unfinished?.kind === "Repair" && ledger.unfinished.need.commit === need.commit ? ledger.unfinished : null;
  const promptFor = async (): Promise<string> => {
    if (need.cause === "refused push") return repairPushPrompt(brief, need.output);
    if (need.cause === "red CI") return repairCiPrompt(brief, await describeFailures(need.failing), need.red_on_base);
    return repairConflictPrompt(brief, need.name, need.commit, await workspace.conflicts());
  };
  return {
    name: "Repair",

    async begin() {
      const prompt = await promptFor();
      const { conversation = null, began_on = await workspace.tip() } = stopped() ?? {};
      await remember(ledger, { unfinished: { kind: "Repair", need, began_on, conversation } });
      return { prompt, conversation };
    },

    async keep(conversation) {
      const unfinished = stopped();
      if (unfinished) await remember(ledger, { unfinished: { ...unfinished, conversation } });
    },

    async looseEnds(said) {
      const handover = readHandover(said);
      if (handover?.result === "question") return [];
      return [...(await unresolved(host, need)), ...(handover ? [] : [NO_HANDOVER])];
    },

    finish: (finished) => finish(host, need, finished),
  };
}

async function unresolved({ workspace }: SessionHost, need: RepairNeed): Promise<LooseEnd[]> {
  if (need.cause !== "conflict" || (!workspace.isMidMerge() && (await workspace.contains(need.commit)))) return [];
  const start = `If none is under way, run \`git merge ${need.commit}\`.`;
  const reason = `The merge is not finished. ${start} Resolve its conflicts and commit.`;
  return [{ name: "a merge conflict unresolved", reason, fatal: true }];
}

/** Its `done` speaks only for the Repair. Anything less leaves the whole work partial. */
async function finish({ ledger, workspace }: SessionHost, need: RepairNeed, finished: Finished): Promise<void> {
  const handover = handoverOf(finished);
  // A merge brings other people's changes, so what the agent did in one shows only in the pull request's diff.
  const changes =
    need.cause === "conflict" ? [] : await workspace.history.changesBetween(need.commit, await workspace.tip());
  const holds = finished.leftovers.map((reason): Hold => ({ kind: "leftovers", reason }));

  const deleted = pathsOf(changes.filter(({ after }) => after === null));
  const changed = pathsOf(changes.filter(({ after }) => after !== null));
  const facts = [
    `**Repair of ${subjectOf(need)}.**`,
    changed.length > 0 && `Changed ${someOf(changed)}.`,
    deleted.length > 0 && `Deleted ${someOf(deleted)}.`,
  ];
  const note = clip(`${facts.filter(Boolean).join(" ")}\n${handover.words}`, LONGEST_NOTE);
  const isNews = need.cause === "conflict" || changes.length > 0 || handover.result !== "done";
  const asked = ledger.question?.id === finished.id ? null : questionIn(finished);
  const conversation = (ledger.unfinished?.kind === "Repair" && ledger.unfinished.conversation) || undefined;

  await remember(ledger, {
    work: handover.result === "done" ? ledger.work : "partial",
    question: asked ? { ...asked, conversation } : ledger.question,
    unfinished: null,
    holds: holds.reduce(withHoldAdded, ledger.holds),
    dropped_tests: await withTestsDroppedBy({ workspace, ledger }, need.commit, changes),
    title: handover.title ?? ledger.title,
    description: describedBy(ledger, finished.id, {
      opening: handover.description,
      addition: isNews ? note : undefined,
    }),
  });
}

function subjectOf(need: RepairNeed): string {
  if (need.cause === "red CI") return someOf(need.failing);
  return need.cause === "conflict" ? `a conflict with ${need.name}` : "a refused push";
}
