// What people have told an issue's agent. A message stays here until a Session that has heard it has finished.

import { renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { namesIn, readIfPresent, replaceFile, unlessMissing } from "../base/files.ts";
import { mailboxPath } from "../config/paths.ts";

export const LONGEST_MESSAGE = 100_000;

const NAME = /^\d+-\w+\.(tell|attach)(\.heard)?$/;

export interface Message {
  name: string;
  /** After `attach`, the text is what the agent is told once the person has left. */
  kind: "tell" | "attach";
  text: string;
  isHeard: boolean;
}

export class Mailbox {
  readonly #folder: string;

  constructor(repository: string, issue: number) {
    this.#folder = mailboxPath(repository, issue);
  }

  /** It is on the disk once this returns. */
  async post(kind: Message["kind"], text: string): Promise<Message> {
    const name = `${Date.now()}-${crypto.randomUUID().slice(0, 8)}.${kind}`;
    await replaceFile(join(this.#folder, name), text);
    return { name, kind, text, isHeard: false };
  }

  /** Oldest first. */
  read(): Message[] {
    return namesIn(this.#folder)
      .sort()
      .flatMap((file) => {
        const [, kind, heard = ""] = NAME.exec(file) ?? [];
        const text = kind && readIfPresent(join(this.#folder, file));
        const name = file.slice(0, file.length - heard.length);
        return text ? { name, kind: kind as Message["kind"], text, isHeard: heard !== "" } : [];
      });
  }

  unheard(): Message[] {
    return this.read().filter(({ isHeard }) => !isHeard);
  }

  markHeard(messages: Message[]): void {
    for (const { name } of messages) {
      unlessMissing(() => renameSync(join(this.#folder, name), join(this.#folder, `${name}.heard`)));
    }
  }

  /** For a Session that is new, and may be in another conversation. */
  markAllUnheard(): void {
    for (const { name, isHeard } of this.read()) {
      if (isHeard) renameSync(join(this.#folder, `${name}.heard`), join(this.#folder, name));
    }
  }

  remove(messages: Message[]): void {
    for (const { name, isHeard } of messages)
      rmSync(join(this.#folder, isHeard ? `${name}.heard` : name), { force: true });
  }
}
