import { toJsonSchema } from "@valibot/to-json-schema";
import { CommandRecord } from "../../src/record/schema.ts";
import { Report } from "../../src/status/schema.ts";

/** The published JSON Schemas, by path, as the source has them now. */
export const SCHEMAS = {
  "docs/status.schema.json": { title: "thirdshift status --json", ...toJsonSchema(Report) },
  "docs/record.schema.json": { title: "thirdshift Command record", ...toJsonSchema(CommandRecord) },
};

if (import.meta.main) {
  for (const [path, schema] of Object.entries(SCHEMAS)) await Bun.write(path, `${JSON.stringify(schema, null, 2)}\n`);
}
