// The night: a bar for each Run's stages, by host, and where the time and the money went.
import type { VNode } from "preact";
import { count } from "../../base/text.ts";
import { DAY, formatDuration, HOUR, MINUTE } from "../../base/time.ts";
import { costInWords } from "../../record/cost.ts";
import type { Command } from "../../status/schema.ts";
import { clock, dayOf, Empty, RunLink, Section, State } from "./parts.tsx";
import { KINDS, type Kind, kindOf, type Span, spansOf } from "./stages.ts";

const TICK_STEPS = [MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR, DAY, 7 * DAY];
const MOST_TICKS = 6;

export interface Period {
  from: number;
  to: number;
}

interface TimelineProps {
  commands: Command[] | undefined;
  isCut: boolean;
  lacksHosts: boolean;
}

export function Timeline({ commands, isCut, lacksHosts }: TimelineProps): VNode {
  if (!commands?.length) {
    const nothing = lacksHosts
      ? "No Run worked in this time on the hosts that answered."
      : "No Run worked in this time. Choose a longer one above.";
    return (
      <Section title="The night">
        <Empty>{commands ? nothing : "Looking…"}</Empty>
      </Section>
    );
  }
  const now = Date.now();
  const runs = commands.toSorted((a, b) => a.started_at.localeCompare(b.started_at));
  const period = periodOf(runs.flatMap((command) => spansOf(command, now)));
  const byHost = [...Map.groupBy(runs, ({ host, hostname }) => host ?? hostname)].sort(([a], [b]) =>
    a.localeCompare(b),
  );
  return (
    <Section title="The night" aside={isCut && <span class="muted small">Only each host's newest 500 Runs</span>}>
      <div class="card night">
        <Legend commands={runs} now={now} />
        <Axis period={period} />
        {byHost.map(([host, ofHost]) => (
          <div key={host}>
            <h3>
              {host}{" "}
              <span class="muted small">
                {count(ofHost.length, "Run")} · {costInWords(ofHost.flatMap(({ sessions = [] }) => sessions)) ?? "–"}
              </span>
            </h3>
            <ul>
              {ofHost.map((command) => (
                <li class="lane" key={command.id}>
                  <RunLink run={command} />
                  <Bar spans={spansOf(command, now)} period={period} />
                  <State command={command} />
                  <span class="figure">{costInWords(command.sessions) ?? "–"}</span>
                </li>
              ))}
            </ul>
          </div>
        ))}
      </div>
    </Section>
  );
}

export function periodOf(spans: Span[]): Period {
  const from = spans.reduce((least, span) => Math.min(least, span.from), Infinity);
  return { from, to: spans.reduce((most, span) => Math.max(most, span.to), from + 1) };
}

export function Bar({ spans, period }: { spans: Span[]; period: Period }): VNode {
  const words = ({ name, from, to }: Span): string => `${name}, ${formatDuration(to - from)}`;
  return (
    <div class="bar" role="img" aria-label={spans.map(words).join("; ") || "No stages"}>
      {spans.map((span) => (
        <span
          key={span.from + span.name}
          class={span.kind}
          title={`${clock(span.from)} ${words(span)}`}
          style={{
            left: `min(${share(span.from - period.from, period)}, 100% - 3px)`,
            width: share(span.to - span.from, period),
          }}
        />
      ))}
    </div>
  );
}

function Legend({ commands, now }: { commands: Command[]; now: number }): VNode {
  const spans = commands.flatMap((command) => spansOf(command, now));
  const sessions = commands.flatMap((command) => command.sessions ?? []);
  const timeOf = (kind: Kind): number =>
    spans.reduce((sum, one) => sum + (one.kind === kind ? one.to - one.from : 0), 0);
  const spentOn = (kind: Kind): string | undefined => costInWords(sessions.filter((one) => kindOf(one.kind) === kind));
  return (
    <ul class="legend">
      {(Object.keys(KINDS) as Kind[])
        .filter((kind) => timeOf(kind) > 0)
        .map((kind) => (
          <li key={kind}>
            <span class={`swatch ${kind}`} /> {KINDS[kind]}{" "}
            <span class="muted">
              {formatDuration(timeOf(kind))}
              {spentOn(kind) && ` · ${spentOn(kind)}`}
            </span>
          </li>
        ))}
    </ul>
  );
}

function Axis({ period }: { period: Period }): VNode {
  const length = period.to - period.from;
  const step = TICK_STEPS.find((one) => length / one <= MOST_TICKS) ?? length;
  const midnight = new Date(period.from).setHours(0, 0, 0, 0);
  const first = midnight + Math.ceil((period.from - midnight) / step) * step;
  const ticks = Array.from({ length: Math.floor((period.to - first) / step) + 1 }, (_, at) => first + at * step);
  const nameOf = (tick: number): string => (step < DAY ? clock(tick) : dayOf(tick));
  return (
    <div class="lane" aria-hidden="true">
      <div class="axis">
        {ticks.map((tick) => (
          <span key={tick} style={{ left: `clamp(16px, ${share(tick - period.from, period)}, 100% - 16px)` }}>
            {nameOf(tick)}
          </span>
        ))}
      </div>
    </div>
  );
}

function share(ms: number, { from, to }: Period): string {
  return `${(100 * ms) / (to - from)}%`;
}
