import type { Change } from "./changes.ts";

const TEST_FOLDER = /(^|\/)(tests?|specs?|__tests__|e2e)\//i;
const TEST_FILE = /(^|[/._-])(tests?|specs?)[._-][^/]+$/i;
const TEST_CLASS = /[a-z\d](Tests?|Spec)\.\w+$/;
const PROSE = /\.(md|mdx|rst|adoc)$/i;

/** Moving a test is no deletion, unless it is then no test. */
export function deletedTests(changes: Change[]): string[] {
  return changes.flatMap(({ before, after }) => (before && isTest(before) && !(after && isTest(after)) ? before : []));
}

function isTest(path: string): boolean {
  return !PROSE.test(path) && [TEST_FOLDER, TEST_FILE, TEST_CLASS].some((pattern) => pattern.test(path));
}
