// thirdshift's one comment on the issue, edited in place.
import { messageOf, Transient } from "../base/errors.ts";
import { SECOND } from "../base/time.ts";
import { sleep, within } from "../base/wait.ts";
import type { Repo } from "../github/client.ts";
import { editComment, postComment, readComments } from "../github/comments.ts";
import { withMarker } from "../github/marker.ts";
import { onRefusal } from "../github/transport.ts";

/** GitHub counts edits against a low limit, and many stages last only a moment. */
const LEAST_GAP = SECOND;
const RETRY_GAP = 10 * SECOND;
/** A person may be waiting for the Run's end. */
const LAST_WORD_DEADLINE = 4 * SECOND;

/** It writes in the background, so that no stage waits for it. Trouble is only a warning. */
export class StatusComment implements Disposable {
  readonly #repo: Repo;
  /** Not the driver's signal: an aborted request may still make the comment, and the next would post a second. */
  readonly #done = new AbortController();
  #wanted = "";
  /** Undefined while it isn't known what GitHub has. */
  #there: { id: number; body: string } | undefined;
  #writing: Promise<void> | undefined;
  #hurry = new AbortController();

  constructor(
    repo: Repo,
    private readonly issue: number,
    private readonly warn: (message: string) => void,
  ) {
    this.#repo = { ...repo, client: repo.client.another(this.#done.signal) };
  }

  show(text: string): void {
    this.#wanted = withMarker(text, "status");
    this.#writing ??= this.#keepUp();
  }

  async showLast(text: string): Promise<void> {
    this.#hurry.abort();
    this.show(text);
    await within(LAST_WORD_DEADLINE, this.#writing ?? Promise.resolve());
    if (this.#writing) this.warn("could not write the Status comment: GitHub is out of reach");
    this.#done.abort();
  }

  [Symbol.dispose](): void {
    this.#hurry.abort();
    this.#done.abort();
  }

  async #keepUp(): Promise<void> {
    for (let settled: string | undefined; settled !== this.#wanted && !this.#done.signal.aborted;) {
      const body = this.#wanted;
      const retryIn = await this.#write(body).then(
        () => undefined,
        (error) => this.#afterError(error),
      );
      if (retryIn === undefined) settled = body;
      await sleep(retryIn ?? LEAST_GAP, this.#hurry.signal).catch(() => {});
      // In a hurry that sleep ends at once, and retries must still leave a gap.
      if (retryIn !== undefined) await sleep(LEAST_GAP, this.#done.signal).catch(() => {});
    }
    this.#writing = undefined;
  }

  /** Gives the time until another try, if one may help. */
  #afterError(error: unknown): number | undefined {
    this.#there = undefined;
    if (error instanceof Transient) return Math.max(RETRY_GAP, error.retryInMs ?? 0);
    if (!this.#done.signal.aborted) this.warn(`could not write the Status comment: ${messageOf(error)}`);
    return undefined;
  }

  async #write(body: string): Promise<void> {
    this.#there ??= (await readComments(this.#repo, this.issue)).findLast(({ marker }) => marker[0] === "status");
    const there = this.#there;
    if (there?.body === body) return;
    let id = there?.id;
    // It may have been deleted, or be another account's.
    if (there)
      id = await editComment(this.#repo, there.id, body).then(() => there.id, onRefusal([403, 404], undefined));
    id ??= await postComment(this.#repo, this.issue, body);
    this.#there = { id, body };
  }
}
