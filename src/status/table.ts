import { oneLine, shellQuote } from "../base/text.ts";
import { issueLabel } from "../record/schema.ts";
import { agentOf, noteOn, stateOf } from "./phrases.ts";
import type { Command, Report } from "./schema.ts";
import { cut, cutStart, pad, type Screen, widest, wrap } from "./terminal.ts";

const GAP = "   ";
/** When the terminal is too narrow, the columns give way in this order, each down to a width. */
const [ISSUE, TITLE, AGENT] = [0, 1, 2];
const SQUEEZES: [column: number, least: number][] = [
  [TITLE, 40],
  [AGENT, 8],
  [TITLE, 16],
  [ISSUE, 22],
  [TITLE, 10],
  [AGENT, 6],
  [ISSUE, 10],
];

/** One host's part of the view. `host` is the ssh destination that it came from. */
export interface Section {
  host?: string;
  report: Report;
  /** True if a filter may have left Commands out. */
  narrowed: boolean;
}

export function statusLines(sections: Section[], unreachable: Report["unreachable"], screen: Screen): string[] {
  const cells = new Map(
    sections.flatMap(({ report }) => report.commands.map((command) => [command, cellsOf(command)])),
  );
  const widths = columnWidths([...cells.values()], screen.width);

  const rowsOf = (command: Command): string[] => {
    const fitted = (cells.get(command) ?? []).map((cell, column) =>
      pad((column === ISSUE ? cutStart : cut)(cell, widths[column]), widths[column] ?? 0),
    );
    const state = screen.paint(stateOf(command).colour, (fitted.pop() ?? "").trimEnd());
    const note = noteOn(command);
    const rows = [[...fitted, state].join(GAP), ...(note ? [`  ${screen.paint(note.colour, note.text)}`] : [])];
    return rows.map((row) => cut(row, screen.width));
  };
  const sentence = (text: string): string[] => wrap(text, screen.width, 2).split("\n");

  const blocks = sections.map((section) => [
    cut(screen.paint("bold", headingOf(section)), screen.width),
    ...section.report.commands.flatMap(rowsOf),
    ...footnotes(section).flatMap(sentence),
  ]);
  for (const { host, reason } of unreachable) {
    blocks.push([
      screen.paint("bold", oneLine(host)),
      ...sentence(screen.paint("red", `unreachable: ${oneLine(reason)}`)),
    ]);
  }
  return blocks.flatMap((block, index) => (index === 0 ? block : ["", ...block]));
}

function cellsOf(command: Command): string[] {
  return [oneLine(issueLabel(command)), oneLine(command.issue.title), agentOf(command), stateOf(command).text];
}

function columnWidths(rows: string[][], screenWidth = Infinity): number[] {
  const widths = [0, 1, 2, 3].map((column) => widest(rows.map((row) => row[column] ?? "")));
  for (const [column, least] of SQUEEZES) {
    const excess = widths.reduce((sum, width) => sum + width, 3 * GAP.length) - screenWidth;
    const width = widths[column] ?? 0;
    if (excess > 0) widths[column] = Math.max(Math.min(width, least), width - excess);
  }
  return widths;
}

function headingOf({ host, report }: Section): string {
  return oneLine(host && host !== report.hostname ? `${report.hostname} (${host})` : report.hostname);
}

function footnotes(section: Section): string[] {
  const { host, report } = section;
  const restore = `${host ? `on ${oneLine(host)}, ` : ""}thirdshift restore`;
  const died = report.commands.filter(({ state }) => state === "died");
  const needPerson = died.filter(({ suspended }) => suspended?.needs_person);
  return [
    ...whatIsAbsent(section),
    ...(died.length > needPerson.length ? [`Carry on with what died: ${restore}`] : []),
    ...needPerson.map((one) => oneLine(`${issueLabel(one)} is left for a person: ${restore} ${shellQuote(one.id)}`)),
    ...(report.has_inbox
      ? [`Something needs a person: thirdshift inbox${host ? ` --host ${oneLine(host)}` : ""}`]
      : []),
    ...report.unreadable.map(({ path, reason }) => oneLine(`unreadable: ${path}: ${reason}`)),
  ];
}

/** Says that nothing is live only where that is known. */
function whatIsAbsent({ report: { commands, unreadable }, narrowed }: Section): string[] {
  if (narrowed) return commands.length === 0 ? ["Nothing matches."] : [];
  if (commands.some(({ state }) => state !== "died" && state !== "ended")) return [];
  return [unreadable.length === 0 ? "Nothing is live." : "Nothing is live, of what could be read."];
}
