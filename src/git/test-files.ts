import type { Change } from "./changes.ts";

const TEST_FOLDER = /(^|[/._-])(tests?|specs?|__tests__|e2e|cypress)\//i;
const TEST_FILE = /(^|\/)test[._-][^/]+$|[._](tests?|specs?|unittest|e2e|cy)\.\w+$|\.(feature|bats|t)$/i;
const TEST_CLASS = /[a-z\d]Tests?\.\w+$/;
/** Prose, data, and a test that has been renamed so that it no longer runs. */
const NOT_CODE = /\.(mdx?|rst|adoc|json|ya?ml|toml|xml|csv|snap|png|jpe?g|svg|skip|bak|off|old|disabled)$/i;
const DATA_FOLDER = /(^|\/)(fixtures?|__snapshots__|testdata)\//i;

/** Emptying a test deletes it. Moving it doesn't, unless it is then no test. */
export function deletedTests(changes: Change[]): string[] {
  const isGone = ({ before, after, isEmpty }: Change): boolean =>
    !after || !isTest(after) || (isEmpty && after === before);
  return changes.flatMap((change) => (change.before && isTest(change.before) && isGone(change) ? change.before : []));
}

function isTest(path: string): boolean {
  if (NOT_CODE.test(path) || DATA_FOLDER.test(path)) return false;
  return [TEST_FOLDER, TEST_FILE, TEST_CLASS].some((pattern) => pattern.test(path));
}
