// How much more this host can take on. What it can't stays on GitHub, for a host that can.

import { field, text } from "../../base/json.ts";
import type { Settings } from "../../config/settings.ts";
import type { StoredCommand } from "../../record/reader.ts";
import { issueLabel } from "../../record/schema.ts";
import { commandsInLine, slotCount } from "../../session/slots.ts";
import { ownOpenCommands } from "../../status/own.ts";
import { withLiveness } from "../../status/report.ts";
import type { Command } from "../../status/schema.ts";

const SESSION_STAGES = ["setup", "implement", "Resume", "Security review", "Repair", "Revision"];

export interface Capacity {
  freeSlots: number;
  /** The Harnesses that a Session has found at their usage limit. */
  limited: Set<string>;
  /** The issues that have an open Command here, as `owner/repo#7` in lower case, each with its id. */
  open: Map<string, string>;
}

export function capacityHere(settings: Settings): Capacity {
  const own = ownOpenCommands(settings, []);
  const live = withLiveness(own).filter(({ state }) => state === "live");
  const inLine = commandsInLine();
  const wantsSlot = ({ id, stage, waiting }: Command): boolean =>
    stage?.name === "queued" ? !waiting || inLine.includes(id) : SESSION_STAGES.includes(stage?.name ?? "setup");
  const isLimited = ({ raw }: StoredCommand): boolean =>
    field(raw, "driver.step.session.setbacks.kind") === "usage limit" &&
    Date.parse(text(raw, "driver.step.session.wait.until")) > Date.now();

  return {
    freeSlots: slotCount(settings) - live.filter(wantsSlot).length,
    limited: new Set(own.filter(isLimited).map(({ record }) => record.harness)),
    open: new Map(own.map(({ id, record }) => [issueLabel(record).toLowerCase(), id])),
  };
}
