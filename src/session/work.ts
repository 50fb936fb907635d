// What all kinds of Session share: running one until its work is done.

import { homedir } from "node:os";
import { Failure } from "../base/errors.ts";
import { clip, oneLine } from "../base/text.ts";
import { follow } from "../sandbox/links.ts";
import { handoverOf, keepHandover } from "./handover.ts";
import { readHandover } from "./last-message.ts";
import { converse } from "./launch.ts";
import { cutOffWork, type LeftOver, rewrittenHistory, workLeftOver } from "./loose-ends.ts";
import {
  type Assignment,
  type Finished,
  isOwnConversation,
  keepConversation,
  type OpenSession,
  type Session,
  type SessionHost,
} from "./session.ts";
import { fileHeardMessages, hasNews, sitOutAttachment } from "./steering.ts";
import { afterTrouble, MOST_RESUMES, resumeBecause, sitOutWait } from "./trouble.ts";

const REPOSITORY_REPLACED =
  "You deleted or replaced .git, and with it the commits that were not yet pushed. thirdshift has put a new one in its " +
  "place and left your files as they were. Look at `git status`, and commit the work again.";

/** Carries an open Session on, through any Resumes, until its result is in the Ledger. */
export async function work(host: SessionHost, assignment: Assignment, open: OpenSession): Promise<Finished> {
  const { record, address } = host.recorder;
  const entry = record.sessions.at(-1);
  if (!entry) throw new Error("no Session is under way");
  const session = { host, assignment, open, entry };
  let leftOver: LeftOver[] | undefined;

  while (open.result === null) {
    await sitOutAttachment(session);
    await sitOutWait(session);
    const end = await converse(session).finally(() => keepConversation(session));
    const wasReplaced = await host.mendRepository();
    await host.workspace.tidy();
    if (wasReplaced) await resumeBecause(session, "it deleted its repository", REPOSITORY_REPLACED);
    else if (end.how === "interrupted") continue;
    else if (end.how === "finished") leftOver = await afterFinish(session, await forOthers(host, end.text), end.cutOff);
    else await afterTrouble(session, end);
  }

  const leftovers = (leftOver ?? (await workLeftOver(host))).flatMap(({ left }) => left ?? []);
  const finished = { id: `${address.id}-${entry.kind}`, open, said: open.result, leftovers };
  await assignment.finish(finished);
  await fileHeardMessages(session);
  return finished;
}

/** The agent's words go into the pull request, where the paths of this host are of no use to anyone. */
function forOthers({ workspace, withoutCredentials }: SessionHost, words: string): Promise<string> {
  const paths = [workspace.path, follow(workspace.path).real, workspace.path.replace(`${homedir()}/`, "~/")];
  const places = paths.flatMap((path) => [path, `file://${path}`]).sort((a, b) => b.length - a.length);
  const relative = places.reduce((text, place) => text.replaceAll(`${place}/`, "").replaceAll(place, "."), words);
  return withoutCredentials(relative);
}

/** If that is the result, gives what was seen to be left over, since looking takes long in a large Workspace. */
async function afterFinish(session: Session, said: string, cutOff: boolean): Promise<LeftOver[] | undefined> {
  const { host, assignment, open, entry } = session;
  // A review's findings stay in the local logs.
  if (assignment.name !== "Security review") host.noteWords(readHandover(said)?.words ?? said);
  if (await hasWorkedOn(session)) open.partial_on = undefined;
  if (hasNews(session)) {
    keepHandover(open, said);
    open.partial_on = undefined;
    open.resume_reason = "There was news for you just as you finished.";
    return undefined;
  }
  // An agent that has stopped to ask can't be expected to have everything in order.
  const isAsking = readHandover(said)?.result === "question";
  const [leftOver, rewritten, own] = await Promise.all([
    workLeftOver(host),
    rewrittenHistory(host, open.began_on),
    assignment.looseEnds(said, open),
  ]);
  const looseEnds = [...(isAsking ? [] : [...cutOffWork(cutOff), ...leftOver]), ...rewritten, ...own];
  // Once the rest is in order, since a hook may take long.
  if (looseEnds.every(({ name }) => open.told.includes(name)) && !looseEnds.some(({ fatal }) => fatal)) {
    const saysDone = handoverOf({ said, open }).result === "done";
    looseEnds.push(...(await host.inspect(isOwnConversation(assignment) ? saysDone : host.ledger.work === "done")));
  }
  const untold = looseEnds.filter(({ name }) => !open.told.includes(name));
  if (untold.length > 0 && entry.resumes < MOST_RESUMES) {
    open.told.push(...untold.map(({ name }) => name));
    keepHandover(open, said);
    // Tests that were cut off may be all that it was unsure of.
    if (readHandover(said)?.result === "partial" && !cutOff) open.partial_on = await host.workspace.tip();
    const names = untold.map(({ name }) => name).join(" and ");
    await resumeBecause(session, `it ended with ${names}`, untold.map(({ reason }) => reason).join("\n\n"));
    return undefined;
  }
  const fatal = looseEnds.find((one) => one.fatal);
  if (fatal) throw new Failure(`the Session left ${fatal.name}: ${clip(oneLine(said), 600)}`);
  open.result = said;
  await host.recorder.save();
  return leftOver;
}

/** True if the commits have changed a file since the agent called them partial. */
async function hasWorkedOn({ host: { workspace }, open: { partial_on } }: Session): Promise<boolean> {
  if (!partial_on) return false;
  const tip = await workspace.tip();
  // It may have deleted its repository since.
  if (!(await workspace.mergeBase(partial_on, tip))) return true;
  return (await workspace.history.changesBetween(partial_on, tip)).length > 0;
}
