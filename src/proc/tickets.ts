// Processes that stand in a line, each with a file that names it. A dead one's is removed by whoever meets it.
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { makeFolder, namesIn, PRIVATE_FILE, readIfPresent } from "../base/files.ts";
import { parseJson } from "../base/json.ts";
import { type Liveness, ownIdentity, type ProcessIdentity, probe } from "./liveness.ts";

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
    const liveness = this.#livenessOf(name);
    return liveness?.state === "live" && liveness.reason === null;
  }

  removeIfDead(name: string): void {
    if (this.#livenessOf(name)?.state === "died") rmSync(join(this.folder, name), { force: true });
  }

  #livenessOf(name: string): Liveness | undefined {
    const holder = parseJson(readIfPresent(join(this.folder, name)) ?? "") as ProcessIdentity | undefined;
    return holder && probe([holder])[0];
  }
}
