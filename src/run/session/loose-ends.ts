import { someOf } from "../../base/text.ts";
import type { Run } from "../run.ts";
import { currentSession } from "./session.ts";

/** Something that an agent left undone. It is told once, in a Resume. */
export interface LooseEnd {
  /** Completes "it ended with …". */
  name: string;
  reason: string;
  /** True if the Run can't go on with it. */
  fatal?: boolean;
}

/** Those that any kind of Session can leave. */
export async function commonLooseEnds(run: Run, cutOff: boolean): Promise<LooseEnd[]> {
  const { workspace } = run;
  const found: LooseEnd[] = [];
  if (cutOff) {
    found.push({
      name: "its background work cut off",
      reason: "You ended your turn while background work was running, and it was cut off. Run it in the foreground.",
    });
  }

  const files = await workspace.uncommitted();
  if (files.length > 0) {
    found.push({
      name: "uncommitted changes",
      reason:
        `You left uncommitted changes: ${someOf(files, 20)}. Only commits are delivered. Commit what belongs to the ` +
        "work, and delete scratch files of your own. Never commit a secret, and leave alone files that you didn't make.",
    });
  }

  if (!(await workspace.isOnBranch())) {
    found.push({
      name: "another branch checked out",
      reason:
        `You left ${workspace.branch}, and only what is on that branch is delivered. ` +
        "Go back to it, and bring along the commits that belong to the work.",
    });
  }

  // The push would merge the old commits back in, and with them whatever the agent meant to take out.
  const pushed = await workspace.pushedPartOf(currentSession(run).open.began_on);
  if (pushed && !(await workspace.contains(pushed))) {
    found.push({
      name: "pushed history rewritten",
      reason:
        `You rewrote ${pushed}, which is on GitHub, and nothing is ever pushed by force. ` +
        `Keep your files with \`git reset --soft ${pushed}\`, and make a new commit.`,
      fatal: true,
    });
  }
  return found;
}
