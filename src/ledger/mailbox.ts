// What people have told an issue's agent. A message stays here until a Session that has heard it has finished.
import { renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { namesIn, readIfPresent, replaceFile, unlessMissing } from "../base/files.ts";
import { mailboxPath } from "../config/paths.ts";

export const LONGEST_MESSAGE = 100_000;

const NAME = /^((\d+)-\w+\.(tell|attach))(?:\.heard-(\w+))?$/;

export interface Message {
  name: string;
  /** In epoch milliseconds. */
  postedAt: number;
  /** After `attach`, the text is what the agent is told once the person has left. */
  kind: "tell" | "attach";
  text: string;
  /** Stands for the conversation that has heard it. */
  heardIn: string | undefined;
}

export function wasHeardIn({ heardIn }: Message, conversation: string | null): boolean {
  return conversation !== null && heardIn === tagOf(conversation);
}

export class Mailbox {
  readonly #folder: string;

  constructor(repository: string, issue: number) {
    this.#folder = mailboxPath(repository, issue);
  }

  /** It is on the disk once this returns. */
  async post(kind: Message["kind"], text: string): Promise<Message> {
    const postedAt = Date.now();
    const name = `${postedAt}-${crypto.randomUUID().slice(0, 8)}.${kind}`;
    await replaceFile(join(this.#folder, name), text);
    return { name, postedAt, kind, text, heardIn: undefined };
  }

  /** Oldest first. */
  read(): Message[] {
    return namesIn(this.#folder)
      .sort()
      .flatMap((file) => {
        const [, name, time, kind, heardIn] = NAME.exec(file) ?? [];
        const text = name && readIfPresent(join(this.#folder, file));
        return text ? { name, postedAt: Number(time), kind: kind as Message["kind"], text, heardIn } : [];
      });
  }

  unheard(): Message[] {
    return this.read().filter(({ heardIn }) => !heardIn);
  }

  markHeard(messages: Message[], conversation: string): void {
    for (const { name } of messages) {
      const heard = join(this.#folder, `${name}.heard-${tagOf(conversation)}`);
      for (const path of this.#filesOf(name)) unlessMissing(() => renameSync(path, heard));
    }
  }

  remove(messages: Message[]): void {
    for (const path of messages.flatMap(({ name }) => this.#filesOf(name))) rmSync(path, { force: true });
  }

  /** Heard or not, as it is by now. */
  #filesOf(name: string): string[] {
    return namesIn(this.#folder).flatMap((file) => (file.startsWith(name) ? join(this.#folder, file) : []));
  }
}

function tagOf(conversation: string): string {
  return Bun.hash(conversation).toString(36);
}
