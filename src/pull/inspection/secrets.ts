import { existsSync } from "node:fs";
import type { Secrets } from "../../driver/secrets.ts";
import type { Cache } from "../../git/cache.ts";
import type { NewFile } from "../../git/contents.ts";
import { type Finding, REWRITE, short } from "./finding.ts";
import { type Hit, Scanner } from "./scanner.ts";

const LFS_POINTER = /^version https:\/\/git-lfs\S+\n(?:ext-.*\n)*oid sha256:([\da-f]{64})\n/;
const LONGEST_POINTER = 1024;
const LOOKED_UP_AT_ONCE = 200;
const MOST_FINDINGS = 20;

export interface NewContent {
  /** Oldest first. */
  commits: string[];
  files: NewFile[];
  /** A tip of the Base branch, and that of the Issue branch on GitHub. */
  base: string;
  pushed: string | null;
}

/** In every commit, because a secret that a later one removes is pushed all the same. */
export async function findSecrets(cache: Cache, secrets: Secrets, content: NewContent): Promise<Finding[]> {
  const { base, pushed } = content;
  const hits = [...(await scan(cache, secrets, content)).values()].sort(
    (a, b) => Number(b.isKnown) - Number(a.isKnown),
  );
  const findings: Finding[] = [];
  for (let at = 0; at < hits.length && findings.length < MOST_FINDINGS; at += LOOKED_UP_AT_ONCE) {
    const batch = hits.slice(at, at + LOOKED_UP_AT_ONCE);
    const values = batch.map(({ value }) => value);
    const inBase = await cache.contents.present(values, [base]);
    // What only looks like a secret, and is on the branch already, has had a person's word.
    const forced = pushed ? await cache.contents.present(values, [pushed]) : new Set();
    const fresh = batch.filter(({ value, isKnown }) => !inBase.has(value) && (isKnown || !forced.has(value)));
    findings.push(...fresh.map(findingFor));
  }
  return findings.slice(0, MOST_FINDINGS);
}

/** The first place of each value. */
async function scan(
  cache: Cache,
  secrets: Secrets,
  { commits, files }: NewContent,
): Promise<Map<string, Hit & { place: string }>> {
  const scanner = await Scanner.for(secrets);
  const hits = new Map<string, Hit & { place: string }>();
  const take = async (bytes: Uint8Array, isLast: boolean, placeOf: (line: number | null) => string): Promise<void> => {
    for (const hit of await scanner.take(bytes, isLast)) {
      if (!hits.has(hit.value)) hits.set(hit.value, { ...hit, place: placeOf(hit.line) });
    }
  };

  const fileOfBlob = new Map(files.toReversed().flatMap((file) => (file.blob ? [[file.blob, file] as const] : [])));
  const inFile = (file: NewFile, line: number | null): string =>
    `${file.path}${line ? `:${line}` : ""} in commit ${short(file.commit)}`;
  const stored = new Map<string, NewFile>();
  let start = "";
  for await (const { id, bytes, isLast } of cache.contents.read([...commits, ...fileOfBlob.keys()])) {
    const file = fileOfBlob.get(id);
    await take(bytes, isLast, (line) => (file ? inFile(file, line) : `the message of commit ${short(id)}`));
    start += Buffer.from(bytes.subarray(0, LONGEST_POINTER - start.length)).toString("latin1");
    if (!isLast) continue;
    const lfsId = LFS_POINTER.exec(start)?.[1];
    if (file && lfsId) stored.set(cache.lfsFile(lfsId), file);
    start = "";
  }

  // The content of an LFS file is pushed too, though no commit holds it.
  for (const [path, file] of [...stored].filter(([path]) => existsSync(path))) {
    for await (const bytes of Bun.file(path).stream()) await take(bytes, false, (line) => inFile(file, line));
    await take(new Uint8Array(), true, (line) => inFile(file, line));
  }
  const names = files.map(({ path }) => path).join("\n");
  await take(
    Buffer.from(names),
    true,
    (line) => `the name of a file in commit ${short(files[(line ?? 1) - 1]?.commit ?? "")}`,
  );
  return hits;
}

function findingFor({ name, isKnown, place }: Hit & { place: string }): Finding {
  const remedy = `A later commit can't take it out of history, so ${REWRITE}.`;
  if (isKnown) return { kind: "a secret committed", what: `${place} holds a secret (${name})`, remedy, effect: "stop" };
  const made = "If it is made up, as for a test, build it from parts or make it plainly false.";
  return {
    kind: "a credential committed",
    what: `${place} holds what looks like a credential (${name})`,
    remedy: `${remedy} ${made}`,
    effect: "doubt",
  };
}
