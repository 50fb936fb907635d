import { Failure } from "../../base/errors.ts";
import { findPrePushHooks, runPrePushHooks } from "../../git/hooks.ts";
import { notingByProducts } from "../../ledger/commits.ts";
import { remember } from "../../ledger/ledger.ts";
import type { Delivery } from "../delivery.ts";
import type { Finding } from "./finding.ts";
import { withoutCredentials } from "./scanner.ts";

export async function byHooks(delivery: Delivery, commit: string): Promise<Finding[]> {
  const { cache, workspace, ledger, driver } = delivery;
  const hooks = await findPrePushHooks(workspace);
  if (hooks.uninstalled) {
    driver.log.once(`${hooks.uninstalled} is not installed as a hook, so it doesn't run. To install it, use setup`);
  }
  const push = { url: cache.remote.url, commit, from: ledger.head };
  const refusal =
    hooks.paths.length > 0 && (await notingByProducts(delivery, () => runPrePushHooks(workspace, hooks, push)));
  if (!refusal) return ledger.refusing_hooks && ledger.refusing_hooks !== hooks.hash ? [HOOK_CHANGED] : [];
  if (refusal.timedOut && driver.isStopping) throw new Failure("a pre-push hook takes longer than a stop waits");

  await remember(ledger, { refusing_hooks: hooks.hash });
  const remedy = "Mend what it complains of. Don't change or remove the hook.";
  const output = await withoutCredentials(delivery, refusal.output);
  return [{ kind: "a hook refusing", what: "a pre-push hook refuses it", remedy, effect: "stops the push", output }];
}

const HOOK_CHANGED: Finding = {
  kind: "a hook changed",
  what: "a pre-push hook refused it, and was then changed or removed",
  remedy: "Put the hook back as it was, and mend what it complained of.",
  effect: "holds the merge",
};
