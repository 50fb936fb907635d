// Saying in the Status comment why an issue is not taken. The Claim names the one home that does, so it is said once.

import { swapClaims } from "../../claim/refs.ts";
import { blankClaim, type FoundClaim } from "../../claim/schema.ts";
import { ensureHomeId } from "../../config/home-id.ts";
import { StatusComment } from "../../run/status-comment.ts";
import { noticeText } from "../../run/status-text.ts";
import type { Place, Starter } from "./starter.ts";

export async function postNotice(
  place: Place,
  issue: number,
  found: FoundClaim | undefined,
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
    const swap = { issue, from: found?.id ?? null, to: { ...claim, notice: own } };
    if (!(await swapClaims(place.remote, [swap])).ids.has(issue)) return;
  } else if (found.claim.notice !== own) {
    return;
  }
  // At each pass, in case a crash came in between. While the comment stays as it is, that is free.
  using comment = new StatusComment(place.repo, issue, warn);
  await comment.showLast(text);
}
