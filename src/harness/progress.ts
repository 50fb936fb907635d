import { clipMiddle } from "../base/text.ts";
import type { HarnessEvent, Trouble } from "./adapter.ts";

const LONGEST_TEXT = 60_000;
/** An id becomes an argument of the next launch, so it must not look like a flag. */
const CONVERSATION_ID = /^\w[\w.:-]{0,199}$/;

/** What one launch's stream has told so far. */
export class Progress {
  /** The conversation, once it has content. Before that it can't be resumed, and must not replace one that can. */
  conversation: string | undefined;
  /** The conversation that the stream last named, with or without content. */
  named: string | undefined;
  /** The agent's last words. */
  text = "";
  result: "finished" | Trouble | undefined;
  resetsAt: number | undefined;
  readonly #tools = new Set<string>();
  readonly #background = new Set<string>();
  #cutOff = false;
  #speaking = false;

  /** True while a quiet stream is no sign of trouble. */
  get busy(): boolean {
    return this.#tools.size > 0 || this.#background.size > 0;
  }

  /** True if work was still running, or was stopped, after the agent's last word. */
  get cutOff(): boolean {
    return this.#cutOff || this.busy;
  }

  /** Takes the events of one line, and returns those that are news of this Session. */
  take(events: HarnessEvent[]): HarnessEvent[] {
    const id = events.find((event) => event.type === "conversation")?.id;
    // Another conversation that shows up during a tool call belongs to a CLI that the agent started.
    if (id && this.named && id !== this.named && this.busy) return [];
    return events.filter((event) => this.#apply(event));
  }

  #apply(event: HarnessEvent): boolean {
    switch (event.type) {
      case "conversation":
        if (CONVERSATION_ID.test(event.id)) this.named = event.id;
        break;
      case "turn":
        this.result = undefined;
        break;
      case "said":
        this.text = clipMiddle((event.continues && this.#speaking ? this.text : "") + event.text, LONGEST_TEXT);
        this.#goesOn(true);
        break;
      case "tool":
        if (this.#tools.has(event.id)) return false;
        this.#tools.add(event.id);
        this.#goesOn(false);
        break;
      case "tool done":
        this.#tools.delete(event.id);
        break;
      case "busy":
        this.#background.add(event.id);
        this.conversation = this.named;
        break;
      case "idle":
        if (this.#background.delete(event.id) && event.cutOff) this.#cutOff = true;
        break;
      case "limit":
        this.resetsAt = event.resetsAt || undefined;
        break;
      case "finished":
        this.#cutOff ||= event.killsTools === true && this.#tools.size > 0;
        this.text = clipMiddle(event.text, LONGEST_TEXT) || this.text;
        if (this.text) this.conversation = this.named;
        this.#ends("finished");
        break;
      case "failed":
        this.#ends(event.trouble);
        break;
    }
    return true;
  }

  #goesOn(speaking: boolean): void {
    this.conversation = this.named;
    this.#speaking = speaking;
    this.#cutOff = false;
    this.resetsAt = undefined;
    this.result = undefined;
  }

  #ends(result: "finished" | Trouble): void {
    this.result = result;
    this.#speaking = false;
    this.#tools.clear();
  }
}
