// Whether a Run may take its issue's Claim, and what it is told if not.

import { Failure, messageOf, Unavailable } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { Entries } from "../../claim/entries.ts";
import { HeldClaim } from "../../claim/held.ts";
import type { Pushed } from "../../claim/push.ts";
import type { FoundClaim } from "../../claim/schema.ts";
import { isPickups, isTending, type Options } from "../../driver/options.ts";
import type { Connection } from "../../run/run.ts";
import { checkCanPush, remoteOf, repoOf } from "./access.ts";
import type { RunRequest } from "./request.ts";

const REFUSED_REFS = "takes no push to refs/thirdshift/claims/";

/** Another Run has the issue. That is nobody's fault, and needs no telling on GitHub. */
export class ClaimedElsewhere extends Failure {}

/** Pickup can take none of the repository's issues. */
export class ClaimsRefused extends Failure {}

export function claimFor(connection: Connection, issue: number, options: Options): HeldClaim {
  const repo = repoOf(connection);
  const place = {
    repo,
    remote: remoteOf(connection),
    entries: new Entries(repo.name),
    label: connection.settings.pickup.label,
  };
  return new HeldClaim(place, issue, options);
}

/** `awaited` if the Run must first wait out another home's lease. Fails if it may not have the issue. */
export function judgeClaim(
  found: FoundClaim | undefined,
  { isOwn, label }: { isOwn: boolean; label: string },
  request: Pick<RunRequest, "continue" | "expiredClaim" | "beganFor" | "label">,
): "free" | "awaited" {
  if (!found || isOwn || found.id === request.expiredClaim) return "free";
  const { state, work, label_event, outcome } = found.claim;
  if (isTending({ began_for: request.beganFor ?? "a person" }))
    throw new ClaimedElsewhere(`Another host has taken ${label} over.`);
  if (state === "released") return "free";
  if (state === "live") {
    if (request.continue) return "awaited";
    throw new ClaimedElsewhere(
      `${label} is being run by another host, which holds its Claim. See: thirdshift status --fleet. ` +
        "If that host is gone for good, run with --continue, which waits out its lease.",
    );
  }
  if (request.beganFor === "label" && (work || label_event >= (request.label?.event ?? 0))) {
    throw new ClaimedElsewhere(`${label} has been run by another host.`);
  }
  if (!work || request.continue) return "free";
  throw new ClaimedElsewhere(
    `Another host has run ${label} (${oneLine(outcome ?? "ended")}), and keeps its Claim and its conversation. ` +
      "Run it there, or to move it to this host, run with --continue.",
  );
}

/** Fails if the Run may not go on without it. */
export async function afterTaking(
  pushed: Pushed,
  connection: Connection,
  issue: number,
  options: Options,
): Promise<void> {
  const { driver, repository } = connection;
  if (pushed.is === "lost")
    throw new ClaimedElsewhere(`Another host has just taken the Claim on ${repository.full_name}#${issue}.`);
  if (pushed.is === "landed") return;
  await driver
    .retryTransient(() => checkCanPush(connection))
    .catch((error) => {
      throw error instanceof Unavailable ? error : new ClaimsRefused(messageOf(error));
    });
  const why = `${repository.full_name} ${REFUSED_REFS} (${pushed.complaint})`;
  if (isPickups(options))
    throw new ClaimsRefused(
      `${why}, so hosts can't share out its issues. See: thirdshift doctor ${repository.full_name}`,
    );
  driver.log.warn(`${why}, so this Run has no Claim. Don't run the issue on another host meanwhile.`);
}
