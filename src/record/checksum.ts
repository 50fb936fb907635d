// Holding records against the schema would be a tenth of what `status` costs. So the writer does that once, and ends the
// file with a checksum. Whatever changes the file spoils that, and the record is then checked like any other.
import * as v from "valibot";
import { withoutDriverState } from "./driver-state.ts";
import { CommandRecord, RECORD_VERSION } from "./schema.ts";

const CHECKSUM = ',\n  "checksum": ';

/** The text of its file. One with a field that is wrong or unknown gets no checksum. */
export function textOfRecord(record: CommandRecord & { driver?: unknown; checksum?: unknown }): string {
  const { driver, checksum: _stale, ...fields } = record;
  const body = JSON.stringify({ ...fields, driver }, null, 2).slice(0, -"\n}".length);
  const read = publicFieldsIn(body);
  const checked = v.safeParse(CommandRecord, read);
  return body + (checked.success && Bun.deepEquals(checked.output, read) ? endingFor(body) : "\n}\n");
}

/** The public fields, if the text is still as `textOfRecord` vouched for it. */
export function readIfUntouched(text: string): CommandRecord | undefined {
  const end = text.lastIndexOf(CHECKSUM);
  const body = text.slice(0, end);
  return end >= 0 && text.slice(end) === endingFor(body) ? (publicFieldsIn(body) as CommandRecord) : undefined;
}

function endingFor(body: string): string {
  return `${CHECKSUM}${Bun.hash.crc32(body, RECORD_VERSION)}\n}\n`;
}

function publicFieldsIn(body: string): unknown {
  return JSON.parse(`${withoutDriverState(body)}}`);
}
