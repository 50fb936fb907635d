import type { Options } from "../../driver/options.ts";
import { editsSince } from "../../github/edits.ts";
import { digestOf, type Issue } from "../../github/issues.ts";
import { hiddenAmong, readThreads, type Threads } from "../../github/threads.ts";
import { unlessRefused } from "../../github/transport.ts";
import { isTrusted } from "../../github/voices.ts";
import { keyOf } from "../../ledger/ledger.ts";
import type { Delivery } from "../delivery.ts";
import type { IssueNow } from "../fate.ts";
import { type Discussion, lastApproval, readDiscussion } from "./discussion.ts";
import { answersIn, answerTo, editOf, type Item, itemsIn } from "./items.ts";

/** What people and bots are still owed. */
export interface Feedback {
  unanswered: Item[];
  /** People's items that the agent didn't act on, and that nobody has settled. */
  disputed: Item[];
  discussion: Discussion;
  /** The node ids of the comments and reviews that are folded away. */
  hidden: Set<string>;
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
    const [answers, approval] = [answersIn(discussion), lastApproval(discussion)];
    const awaitingPush = new Set(ledger.replies.map(({ item }) => `${keyOf(item)} ${item.digest}`));
    const items = itemsIn(discussion).filter((item) => !awaitingPush.has(`${keyOf(item)} ${item.digest}`));
    const unanswered = items.filter((item) => !answerTo(item, answers, ledger));
    const disputed = items.filter((item) => {
      const answer = answerTo(item, answers, ledger);
      return answer && !answer.done && !item.isBots && approval <= answer.last_approval;
    });

    const edited = typeof issue === "object" && digestOf(issue) !== ledger.issue?.digest ? issue : undefined;
    const { threads, hidden, edit } = await this.#detailsOf([...unanswered, ...disputed], discussion, edited, anew);
    const stands = ({ kind, id, posts }: Item): boolean =>
      !(kind === "thread" && threads.get(id)?.isResolved) && posts.some(({ node_id }) => !hidden.has(node_id));
    return {
      unanswered: [...(edit ? [edit] : []), ...unanswered.filter(stands)],
      disputed: disputed.filter(stands),
      discussion,
      hidden,
    };
  }

  async #detailsOf(items: Item[], discussion: Discussion, edited: Issue | undefined, anew: boolean): Promise<Details> {
    const { repo } = this.reading;
    const of = [...items.map(({ digest }) => digest), edited && digestOf(edited)].join();
    if (!anew && this.#details?.of === of) return this.#details;

    const hasThreads = items.some(({ kind }) => kind === "thread");
    const threads: Threads = hasThreads ? await readThreads(repo, discussion.pull.number) : new Map();
    const open = items.filter(({ kind, id }) => kind !== "thread" || !threads.get(id)?.isResolved);
    const nodeIds = open.flatMap(({ posts }) => posts.map(({ node_id }) => node_id)).filter(Boolean);
    const edit = edited && (await trustedEdit(this.reading, edited));
    this.#details = { of, threads, hidden: await hiddenAmong(repo, nodeIds), edit };
    return this.#details;
  }
}

/** Only if every edit since the agent read the issue is trusted. Any other is a Hold. */
async function trustedEdit({ repo, ledger, options }: Reading, issue: Issue): Promise<Item | undefined> {
  const since = ledger.issue?.updated_at ?? "";
  const edits = (await unlessRefused(editsSince(repo, issue.number, since, options.review.bots))) ?? [];
  const editor = edits.find(({ voice }) => voice === "writer") ?? edits[0];
  return editor && edits.every(isTrusted) ? editOf(issue, editor) : undefined;
}
