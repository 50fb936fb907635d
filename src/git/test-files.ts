// Which changes take a test away, going by the conventions of the common languages.
import { basename, dirname } from "node:path";
import type { Change } from "./changes.ts";
import type { Contents } from "./contents.ts";

const TEST_FOLDERS = [/(^|[/._-])(tests?|specs?|testsuite|__tests__|e2e|cypress)\//i, /[a-z\d]Tests\//];
const TEST_NAMES = [
  /^test[._-].|^tests\.\w+$|[._-](tests?|test-d|specs?|unittest|e2e)\.\w+$|[._]cy\.\w+$|\.(feature|bats|t)$/i,
  /[a-z\d]Tests?\.\w+$|^Test[A-Z]\w*\.(java|kt|cs|php)$|[a-z\d]Spec\.(scala|groovy|hs|php|js|swift)$/,
];
/** Prose, data, settings, and a test that has been renamed so that it no longer runs. */
const NOT_CODE =
  /^\.|\.(mdx?|rst|adoc|txt|json|ya?ml|toml|xml|csv|snap|golden|png|jpe?g|svg|skip|bak|orig|off|old|disabled)$/i;
const DATA_FOLDER = /(^|\/)(fixtures?|__snapshots__|testdata)\//i;

/** A longer file is taken to hold code. */
const MOST_BYTES_READ = 256 * 1024;

/** Emptying a test deletes it. Moving it doesn't, unless it is then no test. */
export function deletedTests(changes: Change[]): string[] {
  return changes.flatMap(({ before, after, isEmpty }) => {
    if (!before || !isTest(before)) return [];
    const isGone = !after || !isTest(after) || (after === before ? isEmpty : isRenamedAway(before, after));
    return isGone ? before : [];
  });
}

/** Those that are left with only comments and blank lines, even where the same work added them. */
export async function commentedOutTests(contents: Contents, changes: Change[]): Promise<string[]> {
  const tests = changes.filter(
    ({ before, after, isEmpty, isSubmodule }) =>
      after && isTest(after) && (before || isNamedAsTest(after)) && !isEmpty && !isSubmodule,
  );
  const lackingNow = await withoutCode(
    contents,
    tests.map(({ blob }) => blob),
  );
  const suspects = tests.filter(({ blob }) => lackingNow.has(blob));
  // Such as a package's `__init__.py`, with a new licence header.
  const lackingBefore = await withoutCode(
    contents,
    suspects.flatMap(({ blobBefore }) => blobBefore ?? []),
  );
  return suspects.flatMap(({ after, blobBefore }) => (after && !lackingBefore.has(blobBefore ?? "") ? after : []));
}

function isTest(path: string): boolean {
  if (NOT_CODE.test(basename(path)) || DATA_FOLDER.test(path)) return false;
  return isNamedAsTest(path) || TEST_FOLDERS.some((pattern) => pattern.test(path));
}

function isNamedAsTest(path: string): boolean {
  return TEST_NAMES.some((pattern) => pattern.test(basename(path)));
}

/** Where tests are found by their names, one that loses its name no longer runs, though it stays in their folder. */
function isRenamedAway(before: string, after: string): boolean {
  return dirname(before) === dirname(after) && isNamedAsTest(before) && !isNamedAsTest(after);
}

async function withoutCode(contents: Contents, blobs: string[]): Promise<Set<string>> {
  const found = new Set<string>();
  if (blobs.length === 0) return found;
  let text = "";
  for await (const { id, bytes, isLast } of contents.read(blobs)) {
    if (text.length <= MOST_BYTES_READ) text += Buffer.from(bytes).toString("latin1");
    if (!isLast) continue;
    if (text.length <= MOST_BYTES_READ && !hasCode(text)) found.add(id);
    text = "";
  }
  return found;
}

function hasCode(text: string): boolean {
  return text.replace(/\/\*.*?(?:\*\/|$)|(?:\/\/|#|--)[^\n]*/gs, "").trim() !== "";
}
