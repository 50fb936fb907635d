import { Failure, messageOf } from "../base/errors.ts";
import { readIfPresent } from "../base/files.ts";
import { SECOND } from "../base/time.ts";
import { textOfRecord } from "./checksum.ts";
import { totalUsage } from "./cost.ts";
import { type Effects, realEffects } from "./effects.ts";
import { type CommandAddress, recordPath } from "./layout.ts";
import type { CommandRecord } from "./schema.ts";

const LAZY_DELAY = SECOND;

/** Writes one Command's record and logs. A write never throws: a Run must end as it would have with a working disk. */
export class Recorder<Record extends CommandRecord = CommandRecord> {
  #writes: Promise<boolean> = Promise.resolve(true);
  #lazyWrite: Timer | undefined;
  #marked = false;
  #warned = false;
  /** Files that a Restore needs, until they are safely written. */
  readonly #attachments = new Map<string, string>();

  constructor(
    readonly address: CommandAddress,
    readonly record: Record,
    private readonly warn: (message: string) => void,
    private readonly effects: Effects = realEffects,
  ) {}

  /** Names this process as the Command's driver. */
  claim(): void {
    Object.assign(this.record, this.effects.identity());
  }

  /** Writes the record as it stands once earlier writes are done, so none lands out of order. True if it landed. */
  save(): Promise<boolean> {
    clearTimeout(this.#lazyWrite);
    this.#lazyWrite = undefined;
    this.#writes = this.#writes.then(() => this.#write());
    return this.#writes;
  }

  /** For changes that come too often to be worth a sync each. */
  saveSoon(): void {
    this.#lazyWrite ??= setTimeout(() => this.save(), LAZY_DELAY).unref();
  }

  attach(path: string, text: string): void {
    this.#attachments.set(path, text);
  }

  attached(path: string): string {
    const text = this.#attachments.get(path) ?? readIfPresent(path);
    if (text === undefined) throw new Failure(`${path} is gone, and the Run can't go on without it`);
    return text;
  }

  append(path: string, data: string | Uint8Array): void {
    try {
      this.effects.append(path, data);
    } catch (error) {
      this.#warnOnce(path, error);
    }
  }

  async #write(): Promise<boolean> {
    const path = recordPath(this.address);
    try {
      if (!this.#marked) this.effects.markOpen(this.address);
      this.#marked = true;
      for (const [attachment, text] of this.#attachments) {
        await this.effects.replace(attachment, text);
        this.#attachments.delete(attachment);
      }
      if (this.record.sessions) this.record.usage = totalUsage(this.record.sessions);
      const ended = this.record.outcome !== null;
      await this.effects.replace(path, textOfRecord(this.record));
      if (ended) this.effects.markEnded({ ...this.address, record: this.record });
      return true;
    } catch (error) {
      this.#warnOnce(path, error);
      this.saveSoon();
      return false;
    }
  }

  #warnOnce(path: string, error: unknown): void {
    if (this.#warned) return;
    this.#warned = true;
    this.warn(
      `can't write ${path} (${messageOf(error)}). The Command goes on, but its record and logs may lag behind.`,
    );
  }
}
