import * as v from "valibot";
import { Failure, messageOf } from "../base/errors.ts";
import { readIfPresent } from "../base/files.ts";
import { readIfUntouched } from "./checksum.ts";
import { withoutDriverState } from "./driver-state.ts";
import { type CommandAddress, type RepoLogs, recordPath, type Unreadable } from "./layout.ts";
import { CommandRecord, RECORD_VERSION } from "./schema.ts";

export interface ListedCommand extends CommandAddress {
  record: CommandRecord;
}

export interface StoredCommand extends ListedCommand {
  /** Everything in the file, fields that are private or unknown included. */
  raw: Record<string, unknown>;
}

/** Undefined if there is no such record. Throws a Failure that says what is wrong with a broken one. */
export function readCommand(address: CommandAddress): StoredCommand | undefined {
  const unreadable: Unreadable[] = [];
  const command = readOrReport(address, unreadable);
  if (unreadable[0]) throw unreadableError(unreadable[0]);
  return command;
}

export function unreadableError({ path, reason }: Unreadable): Failure {
  return new Failure(`${path} can't be read: ${reason}`);
}

/** For where one broken record must hide no other. */
export function readOrReport(address: CommandAddress, unreadable: Unreadable[]): StoredCommand | undefined {
  return readWith(parseRecord, address, unreadable);
}

/** The same for a listing, which shows only the public fields. The rest would take most of its time and memory. */
function readListed(address: CommandAddress, unreadable: Unreadable[]): ListedCommand | undefined {
  return readWith((text) => ({ record: readIfUntouched(text) ?? parsePublicFields(text) }), address, unreadable);
}

function parsePublicFields(text: string): CommandRecord {
  try {
    return parseRecord(withoutDriverState(text)).record;
  } catch {
    // The cut goes by indentation, which a person may have upset.
    return parseRecord(text).record;
  }
}

export function readEach(repoLogs: RepoLogs, ids: string[], unreadable: Unreadable[]): ListedCommand[] {
  return ids.flatMap((id) => readListed({ repoLogs, id }, unreadable) ?? []);
}

function readWith<Parsed>(
  parse: (text: string) => Parsed,
  address: CommandAddress,
  unreadable: Unreadable[],
): (CommandAddress & Parsed) | undefined {
  const path = recordPath(address);
  try {
    const text = readIfPresent(path);
    return text === undefined ? undefined : { repoLogs: address.repoLogs, id: address.id, ...parse(text) };
  } catch (error) {
    unreadable.push({ path, reason: messageOf(error) });
    return undefined;
  }
}

function parseRecord(text: string): Pick<StoredCommand, "record" | "raw"> {
  // Trimming also takes off the byte order mark that an editor may have added.
  const trimmed = text.trim();
  if (trimmed === "") throw new Error("the record is empty");
  const raw = JSON.parse(trimmed);
  if (raw?.version > RECORD_VERSION) {
    throw new Error(`the record has version ${raw.version}, newer than ${RECORD_VERSION}; upgrade thirdshift`);
  }
  const parsed = v.safeParse(CommandRecord, raw, { abortEarly: true });
  if (!parsed.success) throw new Error(`${v.getDotPath(parsed.issues[0]) ?? "record"}: ${parsed.issues[0].message}`);
  return { record: parsed.output, raw };
}
