/** Something in new commits that a careful person wouldn't push or merge unseen. */
export interface Finding {
  /** Completes "it ended with …". */
  kind: string;
  /** What and where. Never a secret's value. */
  what: string;
  /** For the agent. */
  remedy: string;
  /** If it stays. */
  effect: "stops the push" | "needs --force" | "holds the merge" | "is only told";
  /** A hook's own words. */
  output?: string;
  /** True if it is in a commit that is on GitHub, where no agent can mend it. */
  isPushed?: boolean;
}

export const REWRITE = "rewrite the commits that are not yet pushed";

export function short(commit: string): string {
  return commit.slice(0, 7);
}
