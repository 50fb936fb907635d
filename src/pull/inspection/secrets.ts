import { existsSync } from "node:fs";
import { redact } from "../../base/redact.ts";
import type { Cache } from "../../git/cache.ts";
import type { NewFile } from "../../git/contents.ts";
import { type Finding, REWRITE, short } from "./finding.ts";
import type { Hit, Scanner } from "./scanner.ts";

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

type Placed = Hit & { place: string };

/** In every commit, because a secret that a later one removes is pushed all the same. */
export async function findSecrets(cache: Cache, scanner: Scanner, content: NewContent): Promise<Finding[]> {
  const { base, pushed } = content;
  const hits = (await scan(cache, scanner, content)).sort((a, b) => Number(!a.value) - Number(!b.value));
  const findings: Finding[] = [];
  for (let at = 0; at < hits.length && findings.length < MOST_FINDINGS; at += LOOKED_UP_AT_ONCE) {
    const batch = hits.slice(at, at + LOOKED_UP_AT_ONCE);
    const texts = batch.flatMap(({ parts, value }) => parts.concat(value ?? []));
    const inBase = await cache.contents.present(texts, [base]);
    // What only looks like a secret, and is on the branch already, has had a person's word.
    const forced = pushed ? await cache.contents.present(texts, [pushed]) : new Set();
    const isNew = ({ parts, value = "" }: Hit): boolean =>
      !inBase.has(value) && parts.some((part) => !inBase.has(part) && (value !== "" || !forced.has(part)));
    findings.push(...batch.filter(isNew).map(findingFor));
  }
  return findings.slice(0, MOST_FINDINGS);
}

/** Each at its first place. */
async function scan(cache: Cache, scanner: Scanner, { commits, files }: NewContent): Promise<Placed[]> {
  const hits = new Map<string, Placed>();
  const note = (found: Hit[], placeOf: (line: number | null) => string): void => {
    for (const hit of found) hits.getOrInsert(hit.parts.join("\n"), { ...hit, place: placeOf(hit.line) });
  };
  const scanFile = async ({ path, commit }: NewFile, bytes: Uint8Array, isLast: boolean): Promise<void> =>
    note(
      await scanner.take(bytes, isLast, path),
      (line) => `${path}${line ? `:${line}` : ""} in commit ${short(commit)}`,
    );

  const fileOfBlob = new Map(files.toReversed().flatMap((file) => (file.blob ? [[file.blob, file] as const] : [])));
  const stored = new Map<string, NewFile>();
  let start = "";
  for await (const { id, bytes, isLast } of cache.contents.read([...commits, ...fileOfBlob.keys()])) {
    const file = fileOfBlob.get(id);
    if (file) await scanFile(file, bytes, isLast);
    else note(await scanner.take(bytes, isLast), () => `the message of commit ${short(id)}`);
    start += Buffer.from(bytes.subarray(0, LONGEST_POINTER - start.length)).toString("latin1");
    if (!isLast) continue;
    const lfsId = LFS_POINTER.exec(start)?.[1];
    if (file && lfsId) stored.set(cache.lfsFile(lfsId), file);
    start = "";
  }

  // The content of an LFS file is pushed too, though no commit holds it.
  for (const [path, file] of [...stored].filter(([path]) => existsSync(path))) {
    for await (const bytes of Bun.file(path).stream()) await scanFile(file, bytes, false);
    await scanFile(file, new Uint8Array(), true);
  }
  const names = Buffer.from(files.map(({ path }) => path).join("\n"));
  const commitOf = (line: number | null): string => short(files[(line ?? 1) - 1]?.commit ?? "");
  const inNames = await scanner.take(names, true);
  note(inNames, (line) => `the name of a file in commit ${commitOf(line)}`);
  const unspeakable = inNames.flatMap(({ parts }) => parts);
  return [...hits.values()].map((hit) => ({ ...hit, place: unspeakable.reduce(redact, hit.place) }));
}

function findingFor({ name, value, place }: Placed): Finding {
  const remedy = `A later commit can't take it out of history, so ${REWRITE}.`;
  if (value)
    return { kind: "a secret committed", what: `${place} holds a secret (${name})`, remedy, effect: "stops the push" };
  const made = "If it is made up, as for a test, build it from parts or make it plainly false.";
  return {
    kind: "a credential committed",
    what: `${place} holds what looks like a credential (${name})`,
    remedy: `${remedy} ${made}`,
    effect: "needs --force",
  };
}
