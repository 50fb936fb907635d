// When many drivers are killed at once, each one's guard would read every process of the host, mostly to find that the
// Sandbox has left nothing. So each asks in a file named by its mark, and whichever has the lock answers all from one scan.
import { rmSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { makeFolder, namesIn, readIfPresent, removeOlderThan } from "../base/files.ts";
import { MINUTE, SECOND } from "../base/time.ts";
import { type Scan, scan as scanHost, showsEnvironment } from "./marks.ts";
import { pidNamespace } from "./procfs.ts";
import { waitForLock } from "./wait-for-lock.ts";

/** Hundreds of guards take seconds just to start, and scans of their own would only slow them all. */
const PATIENCE = 5 * SECOND;

/** True only if a scan that began after this call found no process with the mark. Throws if no scan could be had. */
export async function isMarkGone(mark: string, home: string, scan: Scan = scanHost): Promise<boolean> {
  const [folder, lock] = [join(home, "sweeping"), join(home, "locks/sweeping.lock")];
  // Only a scan that sees the same processes can answer.
  const prefix = `${Bun.hash(`${hostname()} ${pidNamespace()} ${process.getuid?.()}`)}-`;
  const question = join(folder, `${prefix}${process.pid}-${mark}`);
  makeFolder(folder);
  writeFileSync(question, "");
  using _asked = { [Symbol.dispose]: () => rmSync(question, { force: true }) };
  using _turn = await waitForLock([lock], AbortSignal.timeout(PATIENCE));
  if (!readIfPresent(question)) {
    removeOlderThan(folder, MINUTE);
    // What hides a guard from this one would hide its agent too.
    const asked = questionsIn(folder, prefix).filter(({ asker }) => showsEnvironment(asker));
    const found = new Set((await scan()).values());
    for (const { path, about } of asked) writeFileSync(path, found.has(about) ? "there" : "gone");
  }
  return readIfPresent(question) === "gone";
}

function questionsIn(folder: string, prefix: string): { path: string; asker: number; about: string }[] {
  const pattern = new RegExp(String.raw`^${prefix}(\d+)-(.+)`);
  return namesIn(folder).flatMap((name) => {
    const [, asker, about] = pattern.exec(name) ?? [];
    return about ? { path: join(folder, name), asker: Number(asker), about } : [];
  });
}
