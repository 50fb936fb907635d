import type { Options } from "../../driver/options.ts";
import { editsSince } from "../../github/edits.ts";
import { digestOf, type Issue } from "../../github/issues.ts";
import { hiddenAmong, readThreads, type Threads } from "../../github/threads.ts";
import { Refusal, unlessRefused } from "../../github/transport.ts";
import { isTrusted } from "../../github/voices.ts";
import type { Delivery } from "../delivery.ts";
import type { IssueNow } from "../fate.ts";
import { type Discussion, lastApproval, postsIn, readDiscussion } from "./discussion.ts";
import { editOf, type Item, isRequest, itemsIn } from "./items.ts";
import { settlementOf, settlementsIn, versionOf } from "./settlements.ts";

/** What people and bots are still owed. */
export interface Feedback {
  unanswered: Item[];
  /** People's items that the agent didn't act on, and that nobody has settled. */
  disputed: Item[];
  discussion: Discussion;
}

type Reading = Pick<Delivery, "repo" | "issueNumber" | "ledger"> & { options: Pick<Options, "review"> };

/** What only GraphQL tells, and the items that it was asked about. */
interface Details {
  of: string;
  threads: Threads;
  hidden: Set<string>;
  edit: Item | undefined;
}

/** Asks GraphQL only when something may be owed, and again only when that has changed or is about to be acted on. */
export class FeedbackReader {
  #details: Details | undefined;

  constructor(private readonly reading: Reading) {}

  async read(pull: number, issue: IssueNow, anew: boolean): Promise<Feedback> {
    const { repo, issueNumber, ledger, options } = this.reading;
    const discussion = await readDiscussion(repo, issueNumber, pull, options.review.bots);
    const unknown = postsIn(discussion).find(({ voice }) => voice === "unknown");
    if (unknown) throw new Refusal(403, `it won't tell whether ${unknown.by} can write, so what they said is unknown`);

    const [settlements, approval] = [settlementsIn(discussion), lastApproval(discussion)];
    const awaitingPush = new Set(ledger.replies.map(({ item }) => versionOf(item)));
    const items = itemsIn(discussion).filter((item) => !awaitingPush.has(versionOf(item)));
    const unanswered = items.filter((item) => !settlementOf(item, settlements, ledger));
    const isDisputed = (item: Item): boolean => {
      const settlement = settlementOf(item, settlements, ledger);
      return settlement?.done === false && !item.isFromBot && approval <= settlement.last_approval;
    };
    const disputed = items.filter(isDisputed);
    const disputedEdit = typeof issue === "object" ? [editOf(issue)].filter(isDisputed) : [];

    const edited = typeof issue === "object" && digestOf(issue) !== ledger.issue?.digest ? issue : undefined;
    const { threads, hidden, edit } = await this.#detailsOf([...unanswered, ...disputed], discussion, edited, anew);
    const isResolved = ({ kind, id }: Item): boolean => kind === "thread" && threads.get(id)?.isResolved === true;
    const isShown = ({ posts }: Item): boolean => posts.some(({ node_id }) => !hidden.has(node_id));
    const endsInRequest = ({ posts }: Item): boolean => posts.slice(-1).some(isRequest);
    const open = unanswered.filter((item) => isShown(item) && (!isResolved(item) || endsInRequest(item)));
    return {
      unanswered: [...(edit ? [edit] : []), ...open],
      disputed: [...disputedEdit, ...disputed.filter((item) => isShown(item) && !isResolved(item))],
      discussion,
    };
  }

  async #detailsOf(items: Item[], discussion: Discussion, edited: Issue | undefined, anew: boolean): Promise<Details> {
    const { repo } = this.reading;
    const of = [...items.map(({ digest }) => digest), edited && digestOf(edited)].join();
    if (!anew && this.#details?.of === of) return this.#details;

    const hasThreads = items.some(({ kind }) => kind === "thread");
    const threads: Threads = hasThreads ? await readThreads(repo, discussion.pull.number) : new Map();
    const open = items.filter(({ kind, id }) => kind !== "thread" || !threads.get(id)?.isResolved);
    const nodeIds = open.flatMap(({ posts }) => posts.map(({ node_id }) => node_id));
    const edit = edited && (await trustedEdit(this.reading, edited));
    this.#details = { of, threads, hidden: await hiddenAmong(repo, nodeIds), edit };
    return this.#details;
  }
}

/** Only if every edit since the agent read the issue is trusted. Any other is a Hold. */
export async function trustedEdit({ repo, ledger, options }: Reading, issue: Issue): Promise<Item | undefined> {
  const since = ledger.issue?.updated_at ?? "";
  const edits = (await unlessRefused(editsSince(repo, issue.number, since, options.review.bots))) ?? [];
  const editor = edits.find(({ voice }) => voice === "writer") ?? edits[0];
  return editor && edits.every(isTrusted) ? editOf(issue, editor) : undefined;
}
