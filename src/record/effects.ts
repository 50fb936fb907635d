import { appendFileSync } from "node:fs";
import { dirname } from "node:path";
import { hasCode } from "../base/errors.ts";
import { makeFolder, PRIVATE_FILE, replaceFile } from "../base/files.ts";
import { ownIdentity, type ProcessIdentity } from "../proc/liveness.ts";
import type { CommandAddress } from "./layout.ts";
import { markEnded, markOpen } from "./open-index.ts";
import type { ListedCommand } from "./reader.ts";

/** All that the recorder does to the world. */
export interface Effects {
  identity(): Required<ProcessIdentity>;
  replace(path: string, text: string): Promise<void>;
  append(path: string, data: string | Uint8Array): void;
  markOpen(address: CommandAddress): void;
  markEnded(command: ListedCommand): void;
}

export const realEffects: Effects = {
  identity: ownIdentity,
  replace: replaceFile,
  append(path, data) {
    try {
      appendFileSync(path, data, { mode: PRIVATE_FILE });
    } catch (error) {
      if (!hasCode(error, "ENOENT")) throw error;
      makeFolder(dirname(path));
      appendFileSync(path, data, { mode: PRIVATE_FILE });
    }
  },
  markOpen,
  markEnded,
};
