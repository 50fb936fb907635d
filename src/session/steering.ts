// How `tell` and `attach` reach a Session: its launch is ended, and its conversation goes on with what was said.

import { existsSync } from "node:fs";
import { sleep } from "../base/wait.ts";
import { lockPath } from "../config/paths.ts";
import type { Driver } from "../driver/driver.ts";
import { remember, withExchangeAdded } from "../ledger/ledger.ts";
import type { Message } from "../ledger/mailbox.ts";
import { wasHeardIn } from "../ledger/mailbox.ts";
import { type Lock, tryLock } from "../proc/lock.ts";
import { type CommandRecord, currentStage } from "../record/schema.ts";
import type { Session } from "./session.ts";

const POLL = 250;

const WAITING_FOR_PERSON = "for the person who is attached to hand back";

type Address = Pick<CommandRecord, "repository" | "issue">;

/** `attach` holds this for as long as its person is there, or waits to be let in. */
export function tryAttachmentLock({ repository, issue }: Address, patienceMs = 0): Lock | undefined {
  return tryLock(attachmentLockPath(repository, issue.number), patienceMs);
}

export async function waitUntilDetached(address: Address, driver: Driver): Promise<void> {
  using waiting = driver.waitingLine();
  while (isAttached(address)) {
    waiting.set(WAITING_FOR_PERSON);
    await sleep(POLL, driver.signal);
  }
}

/** There has to be a conversation to attach to, so a Session that has none yet goes on until it has. */
export function isAttachmentDue(session: Session): boolean {
  const isAsked = messagesOf(session).some(({ kind, heardIn }) => kind === "attach" && !heardIn);
  return isAsked && session.entry.conversation !== null && isAttached(session.host.recorder.record);
}

export async function sitOutAttachment(session: Session): Promise<void> {
  const { host, assignment } = session;
  const { record } = host.recorder;
  if (isAttachmentDue(session)) {
    host.slot[Symbol.dispose]();
    await host.show("attached");
    await waitUntilDetached(record, host.driver);
    await host.mendRepository();
    await host.workspace.tidy();
  }
  if (currentStage(record)?.name === "attached") await host.show(assignment.name);
}

/** Those that a launch in this conversation begins with. */
export function messagesToGive(session: Session, conversation: string | null): Message[] {
  const due = messagesOf(session).filter((message) => !wasHeardIn(message, conversation));
  return due.filter(({ kind }) => kind === "tell" || !isAttached(session.host.recorder.record));
}

/** Those that no conversation has heard. */
export function newMessages(session: Session): Message[] {
  return messagesToGive(session, null).filter(({ heardIn }) => !heardIn);
}

export function hasNews(session: Session): boolean {
  return newMessages(session).length > 0 || isAttachmentDue(session);
}

/** Once the Session's result is in the Ledger. */
export async function fileHeardMessages(session: Session): Promise<void> {
  const { ledger, mailbox } = session.host;
  const heard = messagesOf(session).filter(({ heardIn }) => heardIn);
  const told = heard.filter(({ kind }) => kind === "tell").map(({ text }) => `You were told:\n${text}`);
  if (heard.length > 0)
    await remember(ledger, { exchange: withExchangeAdded(ledger, ...told), rounds: { count: 0, deferred: [] } });
  mailbox.remove(heard);
}

/** A Security review owes the work nothing, and takes no orders about it. A Revision follows it instead. */
function messagesOf({ host, assignment }: Session): Message[] {
  return assignment.name === "Security review" ? [] : host.mailbox.read();
}

function isAttached(address: Address): boolean {
  if (!existsSync(attachmentLockPath(address.repository, address.issue.number))) return false;
  using free = tryAttachmentLock(address);
  return free === undefined;
}

function attachmentLockPath(repository: string, issue: number): string {
  return lockPath(`${repository}/issue-${issue}-attach`);
}
