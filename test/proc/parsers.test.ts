import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { parseStat } from "../../src/proc/procfs.ts";
import { parsePs } from "../../src/proc/ps.ts";
import { anyText, forAll } from "../support/property.ts";

const name = fc.oneof(anyText, fc.string({ unit: fc.constantFrom(..."() Z1\n") }));
const stat = (command, state, ticks) => `42 (${command}) ${state} ${"7 ".repeat(18)}${ticks} ${"9 ".repeat(29)}0\n`;

test("a stat line is read right whatever the process is called", async () => {
  await forAll(name, fc.constantFrom(..."RSDTZX"), fc.nat(), (command, state, ticks) => {
    expect(parseStat(stat(command, state, ticks))).toMatchObject({
      running: !"ZX".includes(state),
      ticks: String(ticks),
    });
  });
});

test("a stat line that is cut off is an error, never another start time", () => {
  const whole = stat("a) b", "S", 123456);
  for (let length = 0; length <= whole.indexOf("123456") + 6; length++) {
    expect(() => parseStat(whole.slice(0, length))).toThrow();
  }
});

test("ps output is read right with any padding, and zombies are left out", async () => {
  const row = fc.record({
    pid: fc.nat(),
    state: fc.constantFrom("S", "Ss+", "Z", "Z+"),
    gap: fc.constantFrom(" ", "   "),
  });
  await forAll(fc.uniqueArray(row, { selector: ({ pid }) => pid }), (rows) => {
    const output = rows
      .map(({ pid, state, gap }) => `${gap}${pid}${gap}${state}${gap}Sat Jan  2 03:15:00 2027${gap}\n`)
      .join("");
    const running = rows.filter(({ state }) => state[0] !== "Z");
    expect([...parsePs(output)]).toEqual(running.map(({ pid }) => [pid, "Sat Jan 2 03:15:00 2027"]));
  });
});

test("a ps line that is cut off or garbled is an error", async () => {
  const whole = "42 S Sat Jan  2 03:15:00 2027";
  for (let length = 1; length < whole.length; length++) expect(() => parsePs(whole.slice(0, length))).toThrow();
  await forAll(anyText, (text) => expect(() => parsePs(`ps: ${text}`)).toThrow());
});
