// What a pass did, or would do. `pickup --json` prints it.
import type { Restoration } from "../../command/restore/restore.ts";

export interface PassStep {
  /** As `owner/repo#7`. */
  issue: string;
  result: Restoration["result"] | "started" | "would start" | "refused" | "left";
  /** The Command, where there is one. */
  id: string | null;
  /** What a Run is started for, or why none is. */
  reason: string | null;
}

export interface PassReport {
  version: 1;
  /** Why nothing is tended or taken. */
  paused: string | null;
  issues: PassStep[];
  /** The repositories that could not be seen to. */
  problems: { repository: string; reason: string }[];
}
