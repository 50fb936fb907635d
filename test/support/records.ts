import { mkdirSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { ownIdentity } from "../../src/proc/liveness.ts";
import minimal from "../fixtures/record-minimal.json";

/** The test process stands in for a live driver. */
export const LIVE = { process_id: process.pid, process_start: ownIdentity().process_start };
export const DEAD = { process_id: process.pid, process_start: "00000000-0000-4000-8000-000000000000:1" };
export const ENDED = { outcome: "merged", ended_at: "2020-01-02T04:00:00.000Z" };

/** Writes a record that has only the fields that every record has. */
export function plant(home, number, { title = minimal.issue.title, ...fields } = {}) {
  const record = { ...minimal, hostname: hostname(), ...LIVE, issue: { ...minimal.issue, number, title }, ...fields };
  const id = `${number}-${record.started_at.replace(/[-:]|\.\d+/g, "")}-k3f9`;
  const path = join(home, "logs", record.repository, "commands/issue", `${id}.command.json`);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, JSON.stringify(record, null, 2));
  return { id, path };
}
