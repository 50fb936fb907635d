import type { Run } from "./run.ts";

/** True if a Security review was asked for, and the Issue branch has moved on since the last one. */
export async function awaitsReview({ options, state, workspace }: Run): Promise<boolean> {
  return options.security_review && (await workspace.tip()) !== state.reviewed;
}
