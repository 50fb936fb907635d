// The rules that a push to one branch has to pass.
import * as v from "valibot";
import { field } from "../base/json.ts";
import type { Repo } from "./client.ts";
import { branchPath } from "./rules.ts";
import { unlessRefused } from "./transport.ts";

const Pattern = v.object({ operator: v.string(), pattern: v.string(), negate: v.nullish(v.boolean()) });
export type Pattern = v.InferOutput<typeof Pattern>;

const PushRule = v.object({
  type: v.string(),
  ruleset_id: v.optional(v.number()),
  parameters: v.fallback(v.optional(Pattern), undefined),
});
export type PushRule = v.InferOutput<typeof PushRule>;

const CLASSIC_QUERY = `query($owner: String!, $name: String!, $ref: String!) {
  repository(owner: $owner, name: $name) { ref(qualifiedName: $ref) { refUpdateRule { requiresSignatures } } }
}`;

/** The branch need not exist yet. */
export async function readPushRules({ client, name }: Repo, branch: string): Promise<PushRule[]> {
  return (await unlessRefused(client.list(`/repos/${name}/rules/branches/${branchPath(branch)}`, PushRule))) ?? [];
}

export async function mayBypass({ client, name }: Repo, { ruleset_id }: PushRule): Promise<boolean> {
  if (ruleset_id === undefined) return false;
  const Ruleset = v.object({ current_user_can_bypass: v.optional(v.string(), "never") });
  const ruleset = await unlessRefused(client.get(`/repos/${name}/rulesets/${ruleset_id}`, Ruleset));
  return ["always", "exempt"].includes(ruleset?.current_user_can_bypass ?? "never");
}

/** Of classic protection, REST tells this only to admins. */
export async function classicRequiresSignatures({ client, name: repository }: Repo, branch: string): Promise<boolean> {
  const [owner, name] = repository.split("/");
  const reply = await unlessRefused(
    client.query(CLASSIC_QUERY, { owner, name, ref: `refs/heads/${branch}` }, v.unknown()),
  );
  return field(reply, "repository.ref.refUpdateRule.requiresSignatures") === true;
}

/** A pattern that can't be judged here is left to GitHub. */
export function breaks(text: string, { operator, pattern, negate }: Pattern): boolean {
  const matches =
    { starts_with: text.startsWith(pattern), ends_with: text.endsWith(pattern), contains: text.includes(pattern) }[
      operator
    ] ?? matchesRegex(text, pattern);
  return matches === Boolean(negate);
}

/** Completes "it must …". */
export function demandOf({ operator, pattern, negate }: Pattern): string {
  const verb = { starts_with: "start with", ends_with: "end with", contains: "contain" }[operator] ?? "match";
  return `${negate ? "not " : ""}${verb} ${pattern}`;
}

/** GitHub's dialect is RE2, which sets flags inside the pattern and has other anchors. */
function matchesRegex(text: string, pattern: string): boolean | undefined {
  if (/\\[AzQp]|\[:/.test(pattern)) return undefined;
  try {
    return new RegExp(pattern.replace(/^\(\?i\)/, ""), pattern.startsWith("(?i)") ? "i" : "").test(text);
  } catch {
    return undefined;
  }
}
