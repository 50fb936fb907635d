// Prints the table of docs/performance.md. Needs Linux. Arguments choose among the parts.
import { BINARY } from "../../../test/support/world.ts";
import { backlog } from "./backlog.ts";
import { restores, runs, scale } from "./drivers.ts";
import { report } from "./measure.ts";
import { readers } from "./readers.ts";

const PARTS = new Map(Object.entries({ readers, runs, restores, scale, backlog }));
const chosen = process.argv.length > 2 ? process.argv.slice(2) : [...PARTS.keys()];
if (!chosen.every((name) => PARTS.has(name))) throw new Error(`The parts are: ${[...PARTS.keys()].join(", ")}`);

console.log("| Work | Result |\n|---|---|");
report("The binary", `${(Bun.file(BINARY).size / 1e6).toFixed(1)} MB`);
for (const name of chosen) await PARTS.get(name)?.();
