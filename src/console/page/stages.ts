// A Run's stages as spans of time, in the few kinds that the colours tell apart.
import type { Command } from "../../status/schema.ts";

export const KINDS = {
  work: "Agent at work",
  repair: "Repair",
  review: "Review",
  ci: "CI",
  other: "Queue and the rest",
};
export type Kind = keyof typeof KINDS;

/** By a stage's name, or by the start of a Session's kind. */
const KIND_OF: [RegExp, Kind][] = [
  [/^(implement|attached)/i, "work"],
  [/^repair/i, "repair"],
  [/^(revision|security)/i, "review"],
  [/^(CI watch|Self-merge)/, "ci"],
];

export interface Span {
  name: string;
  purpose: string | undefined;
  kind: Kind;
  from: number;
  to: number;
}

export function kindOf(name: string): Kind {
  return KIND_OF.find(([pattern]) => pattern.test(name))?.[1] ?? "other";
}

/** Nothing tells when a Command died, so its last stage then has no length. */
export function spansOf({ stages, state, ended_at, suspended }: Command, now: number): Span[] {
  const end = state === "live" ? now : Date.parse((!suspended && ended_at) || "");
  return stages.map(({ name, purpose, began_at }, at) => {
    const [from, next] = [Date.parse(began_at), stages[at + 1]];
    const resumed = stages.slice(0, at + 1).findLast((one) => one.name !== "Resume");
    return {
      name,
      purpose,
      kind: kindOf(resumed?.name ?? name),
      from,
      to: Math.max(from, (next ? Date.parse(next.began_at) : end) || from),
    };
  });
}
