// Processes that stand in a line, each with a file that names it. A dead one's is removed by whoever meets it.
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { makeFolder, namesIn, PRIVATE_FILE, readIfPresent } from "../base/files.ts";
import { parseJson } from "../base/json.ts";
import { ownIdentity, type ProcessIdentity, probe } from "./liveness.ts";

export class Tickets {
  constructor(private readonly folder: string) {}

  /** The line is in the order of the names. */
  take(name: string): Disposable {
    const path = join(this.folder, name);
    makeFolder(this.folder);
    writeFileSync(path, JSON.stringify(ownIdentity()), { mode: PRIVATE_FILE });
    return { [Symbol.dispose]: () => rmSync(path, { force: true }) };
  }

  names(): string[] {
    return namesIn(this.folder).sort();
  }

  /** One that a signal has stopped keeps its ticket, but holds nobody up. */
  isActive(name: string): boolean {
    const path = join(this.folder, name);
    const holder = parseJson(readIfPresent(path) ?? "") as ProcessIdentity | undefined;
    const [liveness] = holder ? probe([holder]) : [];
    if (liveness?.state === "died") rmSync(path, { force: true });
    return liveness?.state === "live" && liveness.reason === null;
  }
}
