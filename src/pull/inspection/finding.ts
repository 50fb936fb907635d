/** Something in new commits that a careful person wouldn't push or merge unseen. */
export interface Finding {
  /** Completes "it ended with …". */
  kind: string;
  /** What and where. Never a secret's value. */
  what: string;
  /** For the agent. */
  remedy: string;
  /** If it stays: `--force` is a person's word that a `doubt` is unfounded. Nothing lifts a `stop`. */
  effect: "stop" | "doubt" | "hold" | "none";
  /** A hook's own words. */
  output?: string;
  /** True if it is in a commit that is on GitHub, where no agent can mend it. */
  isPushed?: boolean;
}

export const REWRITE = "rewrite the commits that are not yet pushed";

export function short(commit: string): string {
  return commit.slice(0, 7);
}
