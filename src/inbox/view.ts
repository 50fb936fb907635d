import { count, oneLine } from "../base/text.ts";
import { DAY } from "../base/time.ts";
import { type Colour, cut, pad, type Screen, widest, wrap } from "../status/terminal.ts";
import type { Inbox, InboxItem, Totals } from "./schema.ts";

const NEED_WIDTH = 9;
const COLOURS: Record<string, Colour> = { answer: "yellow", review: "green", failure: "red", restore: "red" };

export function inboxLines(inbox: Inbox, screen: Screen): string[] {
  const { items, totals, answered, unreachable, unchecked, paused } = inbox;
  const labelWidth = widest(items.map(issueOf)) + 3;
  const indented = (line: string): string => " ".repeat(NEED_WIDTH) + screen.paint("dim", oneLine(line));
  const rowsOf = (item: InboxItem): string[] => {
    const { need, text, next_step, pull_request, issue } = item;
    const head = screen.paint(COLOURS[need], pad(oneLine(need), NEED_WIDTH)) + pad(issueOf(item), labelWidth);
    const link = need === "review" ? (pull_request ?? issue.url) : issue.url;
    // Links and commands are for copying, so they are never cut.
    const below = next_step.includes(link) ? [next_step] : [link, next_step];
    return [cut(head + oneLine(text), screen.width), ...below.map(indented)];
  };
  const notes = [
    ...paused.map(({ hostname, reason }) => `Pickup is paused on ${hostname}: ${reason}`),
    ...unreachable.map(({ host, reason }) => `${host} is unreachable: ${reason}`),
    ...unchecked
      .slice(0, 1)
      .map(({ reason }) => `GitHub could not be asked, so some of this may have been seen to: ${reason}`),
  ];
  const nothing =
    unreachable.length > 0 ? "Nothing needs a person on the hosts that answered." : "Nothing needs a person.";
  return [
    wrap(
      screen.paint("bold", `Since ${momentInWords(totals.since)}: ${totalsInWords(totals).join(" · ")}`),
      screen.width,
      2,
    ),
    ...(items.length > 0 ? items.flatMap(rowsOf) : [nothing]),
    ...answered.flatMap((item) => [
      wrap(`${issueOf(item)} has its answer. Pickup goes on with it, or:`, screen.width, 2),
      indented(item.next_step),
    ]),
    ...notes.map((note) => wrap(screen.paint("yellow", oneLine(note)), screen.width, 2)),
  ];
}

function issueOf({ repository, issue }: InboxItem): string {
  return oneLine(`${repository}#${issue.number}`);
}

function totalsInWords({ merged, questions, reviews, failures, cost_usd, runs_of_unknown_cost }: Totals): string[] {
  const unknown = runs_of_unknown_cost > 0 ? `, and ${count(runs_of_unknown_cost, "Run")} of unknown cost` : "";
  return [
    `${merged} merged`,
    count(questions, "question"),
    `${reviews} to review`,
    `${failures} failed`,
    `$${cost_usd.toFixed(2)}${unknown}`,
  ];
}

/** In the host's own zone. */
function momentInWords(time: string): string {
  const [then, now] = [new Date(time), new Date()];
  const daysAgo = Math.round((now.setHours(0, 0, 0, 0) - new Date(time).setHours(0, 0, 0, 0)) / DAY);
  return `${["today", "yesterday"][daysAgo] ?? then.toDateString()} ${then.toTimeString().slice(0, 5)}`;
}
