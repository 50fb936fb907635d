import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Empty, Section } from "./parts.tsx";
import { pathOf, type RunAddress } from "./route.ts";
import { useReading } from "./server.ts";

const PARTS = { work: "The agent's work", log: "Command log" };
/** The line with which `logs --session` heads a launch, and the quoted prompt below it. */
const LAUNCH = /^(\[launched at .*\]\n(?:>.*\n?)+)/m;
type Part = keyof typeof PARTS;

export function Logs({ run, hasSessions, pauseMs }: { run: RunAddress; hasSessions: boolean; pauseMs: number }): VNode {
  const [part, setPart] = useState<Part>("work");
  const choices = (
    <div class="choices">
      {(Object.keys(PARTS) as Part[]).map((one) => (
        <button type="button" key={one} aria-pressed={one === part} onClick={() => setPart(one)}>
          {PARTS[one]}
        </button>
      ))}
    </div>
  );
  return (
    <Section title="Logs" aside={choices}>
      {part === "work" && !hasSessions ? (
        <Empty>No agent has worked in this Run. The Command log says what it did.</Empty>
      ) : (
        <Log key={part} path={pathOf(run, part)} name={PARTS[part]} pauseMs={pauseMs} />
      )}
      <p class="muted small">
        A long log is cut at its start. For the whole:{" "}
        <code>
          thirdshift logs {run.id}
          {part === "work" && " --session"}
        </code>
      </p>
    </Section>
  );
}

/** It keeps to the end for as long as the reader does. */
function Log({ path, name, pauseMs }: { path: string; name: string; pauseMs: number }): VNode {
  const { answer, trouble } = useReading<{ output: string }>(path, pauseMs);
  const [box, isAtEnd] = [useRef<HTMLDivElement>(null), useRef(true)];
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  });
  const noteScroll = (): void => {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = box.current ?? {};
    isAtEnd.current = scrollHeight - scrollTop - clientHeight < 24;
  };
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it.
    <div class="card log" ref={box} role="log" aria-live="off" aria-label={name} tabIndex={0} onScroll={noteScroll}>
      {answer ? withPromptsFolded(answer.output.trim()) : (trouble?.message ?? "Looking…")}
    </div>
  );
}

function withPromptsFolded(text: string): (string | VNode)[] {
  return text.split(LAUNCH).map((part, at) => {
    if (at % 2 === 0) return part;
    const [heading, ...prompt] = part.split("\n");
    return (
      <details key={heading}>
        <summary>{heading}</summary>
        {prompt.join("\n")}
      </details>
    );
  });
}
