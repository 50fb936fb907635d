import * as v from "valibot";
import { MERGE_METHODS } from "../config/schema.ts";
import type { Repo } from "./client.ts";
import { Refusal } from "./transport.ts";

export interface RequiredCheck {
  name: string;
  /** The only app whose check counts, if the rule names one. */
  appId: number | null;
}

/** What a branch's rulesets and its classic protection demand, taken together. */
export interface Rules {
  requiredChecks: RequiredCheck[];
  requiredWorkflows: boolean;
  requiredApprovals: number;
  upToDate: boolean;
  mergeQueue: boolean;
  methods: string[];
  signatures: boolean;
  /** True if classic protection is on, of which only a part can be read here. */
  hasClassic: boolean;
  /** Further rules that a person may have to satisfy, by their types. */
  others: string[];
  /** False if GitHub withheld some, so that more may be demanded than is listed. */
  complete: boolean;
}

const appId = v.nullish(v.number());

const Rule = v.object({
  type: v.string(),
  parameters: v.nullish(
    v.object({
      required_status_checks: v.optional(v.array(v.object({ context: v.string(), integration_id: appId }))),
      strict_required_status_checks_policy: v.optional(v.boolean()),
      required_approving_review_count: v.optional(v.number()),
      require_code_owner_review: v.optional(v.boolean()),
      required_review_thread_resolution: v.optional(v.boolean()),
      allowed_merge_methods: v.nullish(v.array(v.string())),
    }),
  ),
});

const ClassicChecks = v.object({
  enforcement_level: v.nullish(v.string()),
  contexts: v.nullish(v.array(v.string()), []),
  checks: v.nullish(v.array(v.object({ context: v.string(), app_id: appId })), []),
});

const Branch = v.object({
  protection: v.nullish(
    v.object({ enabled: v.nullish(v.boolean()), required_status_checks: v.nullish(ClassicChecks) }),
  ),
});

export async function readRules({ client, name }: Repo, branch: string): Promise<Rules> {
  let complete = true;
  const ifRefused = (error: unknown): undefined => {
    if (!(error instanceof Refusal)) throw error;
    // Old servers and free plans have no rules to withhold.
    if (error.httpStatus !== 404 && !/Upgrade to GitHub/i.test(error.reason)) complete = false;
  };
  const path = branchPath(branch);
  const [rules = [], classic] = await Promise.all([
    client.list(`/repos/${name}/rules/branches/${path}`, Rule).catch(ifRefused),
    client.get(`/repos/${name}/branches/${path}`, Branch).catch(ifRefused),
  ]);

  const has = (type: string): boolean => rules.some((rule) => rule.type === type);
  const parameters = rules.flatMap((rule) => rule.parameters ?? []);
  const fromRulesets = parameters.flatMap((one) => one.required_status_checks ?? []);
  return {
    requiredChecks: [
      ...fromRulesets.map((check) => required(check.context, check.integration_id)),
      ...classicChecks(classic?.protection?.required_status_checks),
    ],
    requiredWorkflows: has("workflows"),
    requiredApprovals: Math.max(0, ...parameters.map((one) => one.required_approving_review_count ?? 0)),
    upToDate: parameters.some((one) => one.strict_required_status_checks_policy),
    mergeQueue: has("merge_queue"),
    methods: MERGE_METHODS.filter(
      (method) =>
        parameters.every((one) => one.allowed_merge_methods?.includes(method) ?? true) &&
        !(method === "merge" && has("required_linear_history")),
    ),
    signatures: has("required_signatures"),
    hasClassic: classic?.protection?.enabled === true,
    others: [
      ...["required_deployments", "code_scanning", "update"].filter(has),
      ...(parameters.some((one) => one.require_code_owner_review) ? ["require_code_owner_review"] : []),
      ...(parameters.some((one) => one.required_review_thread_resolution) ? ["required_review_thread_resolution"] : []),
    ],
    complete,
  };
}

export function branchPath(branch: string): string {
  return branch.split("/").map(encodeURIComponent).join("/");
}

function classicChecks(classic: v.InferOutput<typeof ClassicChecks> | null | undefined): RequiredCheck[] {
  if (!classic || classic.enforcement_level === "off") return [];
  return [
    ...classic.contexts.map((context) => required(context, null)),
    ...classic.checks.map((check) => required(check.context, check.app_id)),
  ];
}

/** -1 means any app. */
function required(name: string, app: number | null | undefined): RequiredCheck {
  return { name, appId: app && app > 0 ? app : null };
}
