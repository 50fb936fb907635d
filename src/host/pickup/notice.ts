// Saying in the Status comment why an issue is not taken. The Claim names the one home that does, so it is said once.

import { swapClaims } from "../../claim/refs.ts";
import { blankClaim, type FoundClaim } from "../../claim/schema.ts";
import { ensureHomeId } from "../../config/home-id.ts";
import type { Issue } from "../../github/issues.ts";
import { StatusComment } from "../../run/status-comment.ts";
import { noticeText } from "../../run/status-text.ts";
import type { Site, Starter } from "./starter.ts";

export async function postNotice(
  { site, issue, claim: found }: { site: Site; issue: Issue; claim: FoundClaim | undefined },
  reason: string,
  starter: Starter,
): Promise<void> {
  const { settings, warn } = starter.listeners;
  if (starter.isDryRun || !settings.github.comments) return;
  const [home, text] = [await ensureHomeId(), noticeText(reason)];
  const digest = String(Bun.hash(text));
  const own = `${home} ${digest}`;

  if (!found?.claim.notice?.endsWith(` ${digest}`)) {
    const claim = found?.claim ?? { ...blankClaim(home, settings.pickup.lease_minutes), state: "released" };
    const swap = { issue: issue.number, from: found?.id ?? null, to: { ...claim, notice: own } };
    if (!(await swapClaims(site.remote, [swap])).ids.has(issue.number)) return;
  } else if (found.claim.notice !== own) {
    return;
  }
  // At each pass, in case a crash came in between. While the comment stays as it is, that is free.
  using comment = new StatusComment(site.repo, issue.number, warn);
  await comment.showLast(text);
}
