import type { HarnessName } from "../config/schema.ts";
import { githubHost, type Settings } from "../config/settings.ts";
import { defaultApiUrl } from "../github/token.ts";
import type { Options } from "./state.ts";

/** A Run as it was asked for. Whatever is left out comes from the settings. */
export interface RunRequest {
  repository: string;
  issue: number;
  merge?: boolean;
  securityReview?: boolean;
  base?: string;
  harness?: HarnessName;
  model?: string;
  effort?: string;
  continue?: boolean;
}

export function optionsFor(request: RunRequest, settings: Settings): Options {
  const harness = request.harness ?? settings.harness.default;
  const own = settings.harness[harness];
  const host = githubHost(settings);
  return {
    flags: flagsOf(request),
    merge: request.merge ?? settings.merge.always,
    merge_method: settings.merge.method ?? null,
    security_review: request.securityReview ?? settings.security.review,
    harness,
    model: request.model ?? own.model ?? null,
    effort: (request.effort ?? own.effort)?.toLowerCase() ?? null,
    permission_args: own.permission_args ?? null,
    pass_env: settings.harness.pass_env,
    github_host: host,
    api_url: settings.github.api_url ?? defaultApiUrl(host),
    ci: settings.ci,
    session: settings.session,
  };
}

export function flagsOf(request: RunRequest): string[] {
  const { merge, base, harness, model, effort, securityReview } = request;
  const given = { merge, base, harness, model, effort, "security-review": securityReview, continue: request.continue };
  return Object.entries(given).flatMap(([name, value]) => {
    if (typeof value === "string") return [`--${name}`, value];
    return value === undefined ? [] : [`--${value ? "" : "no-"}${name}`];
  });
}
