// The small pieces that every view uses. Others' text only ever becomes a text node.
import type { ComponentChildren, VNode } from "preact";
import type { Command } from "../../status/schema.ts";
import { pathOf, type RunAddress } from "./route.ts";

const TONES: Record<string, string> = {
  merged: "good",
  "ready for review": "info",
  "review required": "info",
  review: "info",
  "needs answer": "ask",
  answer: "ask",
  failed: "bad",
  failure: "bad",
  restore: "bad",
  died: "bad",
};

export function Badge({ word }: { word: string }): VNode {
  return <span class={`badge ${Object.hasOwn(TONES, word) ? TONES[word] : ""}`}>{word}</span>;
}

export function State({ command: { state, stage, outcome } }: { command: Command }): VNode {
  return state === "live" ? (
    <span class="badge live">{stage?.name ?? "starting"}</span>
  ) : (
    <Badge word={outcome ?? state} />
  );
}

export function RunLink({ run }: { run: RunAddress & Pick<Command, "repository" | "issue"> }): VNode {
  return (
    <a class="run-link" href={`#/${pathOf(run)}`}>
      <span class="ref">
        <span class="repository">{run.repository}</span>#{run.issue.number}
      </span>{" "}
      <span class="title">{run.issue.title}</span>
    </a>
  );
}

/** An address from a record is a link only if it leads to the web. */
export function OutLink({ href, children }: { href: string | null; children: ComponentChildren }): VNode | null {
  if (!href || !/^https?:\/\//i.test(href)) return null;
  return (
    <a class="button" href={href} target="_blank" rel="noreferrer">
      {children} <span aria-hidden="true">↗</span>
    </a>
  );
}

export function Section({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}): VNode {
  return (
    <section aria-label={title}>
      <div class="heading">
        <h2>{title}</h2>
        {aside}
      </div>
      {children}
    </section>
  );
}

export function Notice({ children }: { children: ComponentChildren }): VNode {
  return (
    <p class="notice" role="alert">
      {children}
    </p>
  );
}

export function Empty({ children }: { children: ComponentChildren }): VNode {
  return <p class="card empty">{children}</p>;
}

export function labelOf({ repository, issue }: Pick<Command, "repository" | "issue">): string {
  return `${repository}#${issue.number}`;
}

export function clock(time: number | string): string {
  return new Date(time).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
}

export function dayOf(time: number | string): string {
  return new Date(time).toLocaleDateString([], { month: "short", day: "numeric" });
}

/** What it is doing or waiting for, or why it ended. */
export function noteOn({ state, state_reason, cause, waiting, activity }: Command): string {
  if (state === "ended") return cause ?? "";
  if (state !== "live" || state_reason) return state_reason ?? "";
  return waiting ? `waiting${waiting.reason.startsWith("for ") ? "" : ":"} ${waiting.reason}` : (activity?.text ?? "");
}
