// Opening the pull request, and keeping its title, its body and its draft state up to date.
import { Transient } from "../base/errors.ts";
import { clip } from "../base/text.ts";
import { editPull, markDraft, markReady, openPull, type Pull, requestReview } from "../github/pulls.ts";
import { Refusal } from "../github/transport.ts";
import { remember } from "../ledger/ledger.ts";
import type { Ledger } from "../ledger/schema.ts";
import { type Description, sectionFor, withDescription } from "./body.ts";
import { defuseTitle } from "./defuse.ts";
import type { Delivery } from "./delivery.ts";

const LONGEST_BODY = 65_536;

type Describing = Pick<Delivery, "driver" | "repo" | "ledger" | "issueNumber">;

export async function open(describing: Describing, draft: boolean): Promise<Pull> {
  const { repo, ledger } = describing;
  const [title, body] = [titleFor(describing), sectionFor(descriptionOf(describing))];
  await remember(ledger, { posted: { title, section: body }, drafted: draft });
  try {
    const pull = await openPull(repo, { title, body, head: ledger.branch, base: ledger.base, draft });
    await remember(ledger, { pull: { number: pull.number, url: pull.html_url }, description: allPosted(ledger) });
    return pull;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (draft && /draft/i.test(error.reason)) return open(describing, false);
    throw /already exists/.test(error.reason) ? new Transient("a pull request has just been opened") : error;
  }
}

/** Changes only what thirdshift itself wrote. */
export async function updateDescription(describing: Describing, pull: Pull): Promise<void> {
  const { driver, repo, ledger } = describing;
  const description = descriptionOf(describing);
  const { body, posted: section } = withDescription(description, {
    body: pull.body,
    posted: ledger.posted?.section ?? null,
  });
  const wanted = titleFor(describing);
  const title = pull.title === ledger.posted?.title ? wanted : pull.title;

  if (body.length > LONGEST_BODY) {
    driver.log.warn("the pull request's description is left as it is, because GitHub allows no longer one");
    return;
  }
  if (body !== pull.body || title !== pull.title) {
    await remember(ledger, { restarted_on: ledger.head });
    await editPull(repo, pull, title === pull.title ? { body } : { title, body });
  }
  const posted = { title: ledger.posted?.title && title === wanted ? title : null, section };
  await remember(ledger, { posted, description: allPosted(ledger) });
}

/** Once, so that a reviewer whom a person has taken off stays off. */
export async function askReviewers(
  { driver, repo, ledger, options }: Describing & Pick<Delivery, "options">,
  pull: Pull,
): Promise<void> {
  // One by one, since GitHub refuses a whole list for one name in it.
  for (const name of options.reviewers.filter((one) => !ledger.reviewers.includes(one))) {
    try {
      await requestReview(repo, pull, name);
      await remember(ledger, { reviewers: [...ledger.reviewers, name] });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      driver.log.warnOnce(`could not ask ${name} for a review: ${error.message}`);
    }
  }
}

/** `commit` is about to be pushed. A draft that a person made stays one. */
export async function undraft({ repo, ledger }: Describing, pull: Pull, commit: string): Promise<void> {
  if (pull.draft && ledger.drafted) {
    await remember(ledger, { restarted_on: commit });
    await markReady(repo, pull);
  }
  await remember(ledger, { drafted: false });
}

export async function redraft({ repo, ledger }: Describing, pull: Pull): Promise<void> {
  if (pull.draft) return;
  await remember(ledger, { drafted: true });
  try {
    await markDraft(repo, pull);
  } catch (error) {
    if (error instanceof Refusal) await remember(ledger, { drafted: false });
    throw error;
  }
}

/** True if the last Handover changed the title or the description, and GitHub doesn't have that yet. */
export function isReworded(describing: Describing): boolean {
  const {
    posted,
    description: [opening],
  } = describing.ledger;
  return Boolean(posted?.title && posted.title !== titleFor(describing)) || opening?.posted === false;
}

function titleFor({ ledger, issueNumber }: Describing): string {
  return clip(defuseTitle(ledger.title), 256) || `Issue ${issueNumber}`;
}

export function descriptionOf({ ledger, issueNumber }: Pick<Delivery, "ledger" | "issueNumber">): Description {
  return { issue: issueNumber, isWhole: ledger.work === "done", passages: ledger.description, agent: ledger.agent };
}

function allPosted({ description }: Ledger): Ledger["description"] {
  return description.map((passage) => ({ ...passage, posted: true }));
}
