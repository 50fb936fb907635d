import { linkSync, rmSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { hasCode } from "../base/errors.ts";
import { readIfPresent, replaceFile } from "../base/files.ts";
import { home } from "./paths.ts";

/** Tells this home's Commands from those of another that shares the logs directory. Hostnames can't: they change. */
export function readHomeId(): string | undefined {
  return readIfPresent(join(home(), "id"))?.trim();
}

/** For a record without a home's id, the hostname is all there is to go by. */
export function isOfThisHome(record: { home_id?: string; hostname: string }): boolean {
  return record.home_id ? record.home_id === readHomeId() : record.hostname === hostname();
}

export async function ensureHomeId(): Promise<string> {
  const existing = readHomeId();
  if (existing !== undefined) return existing;
  const id = crypto.randomUUID();
  const draft = join(home(), `id.${id}`);
  await replaceFile(draft, `${id}\n`);
  try {
    // Unlike a rename, a link fails if another Run got there first.
    linkSync(draft, join(home(), "id"));
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
  } finally {
    rmSync(draft);
  }
  return ensureHomeId();
}
