import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { formatDuration, MINUTE, SECOND } from "../../base/time.ts";
import { costInWords } from "../../record/cost.ts";
import { stepOn } from "../../status/next-step.ts";
import type { Command } from "../../status/schema.ts";
import { RestoreButton, StopButton, TellForm } from "./actions.tsx";
import { Logs } from "./logs.tsx";
import { clock, dayOf, Empty, labelOf, Notice, noteOn, OutLink, Section, State } from "./parts.tsx";
import { pathOf, type RunAddress } from "./route.ts";
import { useReading } from "./server.ts";
import { spansOf } from "./stages.ts";
import { Bar, periodOf } from "./timeline.tsx";

export function RunPage({ run, isInTouch }: { run: RunAddress; isInTouch: boolean }): VNode {
  const [acts, setActs] = useState(0);
  const { answer: command, trouble } = useReading<Command>(pathOf(run), 2 * SECOND, acts);
  const title = command && labelOf(command);
  useEffect(() => {
    document.title = `${title ?? run.id} · thirdshift`;
  }, [title, run.id]);

  const isQuestion = command?.outcome === "needs answer";
  const refresh = (): void => setActs(acts + 1);
  // A message to a Run that has ended is taken by a new one.
  const afterTell = (id: string): void => (id === run.id ? refresh() : location.assign(`#/${pathOf({ ...run, id })}`));
  return (
    <>
      <a class="back" href="#/">
        ← Inbox
      </a>
      <h1 tabIndex={-1}>
        <span class="ref">{title ?? run.id}</span> {command?.issue.title}
      </h1>
      {trouble && isInTouch && <Notice>{trouble.message}</Notice>}
      {!command && !trouble && <Empty>Looking…</Empty>}
      {command && (
        <>
          <div class="card summary">
            <div class="heading">
              <State command={command} />
              <div class="side">
                <OutLink href={command.issue.url}>Issue</OutLink>
                <OutLink href={command.pull_request}>Pull request</OutLink>
                {command.state === "died" && command.home_id && <RestoreButton run={run} onDone={refresh} />}
                {command.state !== "ended" && <StopButton run={run} onDone={refresh} />}
              </div>
            </div>
            {noteOn(command) && <p>{noteOn(command)}</p>}
            {command.next_step && !isQuestion && <code class="step">{stepOn(run.host, command.next_step)}</code>}
            <Facts command={command} host={run.host} />
            {command.outcome !== "merged" && (
              <TellForm run={run} about={command} isAnswer={isQuestion} onDone={afterTell} />
            )}
          </div>
          <Holds command={command} />
          <Quoted title="Failing output" text={command.failing_output} fromEnd={true} />
          <Quoted title="The agent said" text={command.explanation} />
          <Stages command={command} />
          <Logs
            run={run}
            hasSessions={Boolean(command.session_log)}
            pauseMs={command.state === "live" ? SECOND : MINUTE}
          />
        </>
      )}
    </>
  );
}

function Facts({ command, host }: { command: Command; host: string | undefined }): VNode {
  const { harness, model, effort, started_at, ended_at, state, began_for, confined } = command;
  const end = state === "live" ? Date.now() : Date.parse(ended_at ?? "");
  const facts = {
    Host: host ?? command.hostname,
    Harness: [harness, model, effort].filter(Boolean).join(" · "),
    Sandbox: confined ? "confined" : "not confined",
    Started: `${dayOf(started_at)} ${clock(started_at)}${began_for ? ` · ${began_for}` : ""}`,
    Time: end ? formatDuration(end - Date.parse(started_at)) : "–",
    Cost: costInWords(command.sessions) ?? "unknown",
  };
  return (
    <dl class="facts">
      {Object.entries(facts).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function Holds({ command: { holds = [] } }: { command: Command }): VNode | null {
  if (holds.length === 0) return null;
  return (
    <Section title="Holds">
      <ul class="card rows">
        {holds.map(({ kind, reason }) => (
          <li class="item" key={kind + reason}>
            <span class="badge info">{kind}</span>
            <p class="what">{reason}</p>
          </li>
        ))}
      </ul>
    </Section>
  );
}

function Quoted({ title, text, fromEnd }: { title: string; text?: string | null; fromEnd?: boolean }): VNode | null {
  return text ? (
    <Section title={title}>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it. */}
      <pre class={`card ${fromEnd ? "from-end" : ""}`} tabIndex={0}>
        {text}
      </pre>
    </Section>
  ) : null;
}

function Stages({ command }: { command: Command }): VNode {
  const spans = spansOf(command, Date.now());
  return (
    <Section title="Stages">
      <ol class="card night">
        {spans.map((span) => (
          <li class="lane" key={span.from + span.name}>
            <span>
              {span.name} {span.purpose && <span class="muted">for {span.purpose}</span>}
            </span>
            <Bar spans={[span]} period={periodOf(spans)} />
            <span class="muted figure">{clock(span.from)}</span>
            <span class="figure">{formatDuration(span.to - span.from)}</span>
          </li>
        ))}
      </ol>
    </Section>
  );
}
