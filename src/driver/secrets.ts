// The secrets that the driver knows, and taking those out of text.
import { looksSecret, SECRET_VALUES } from "../base/looks-secret.ts";
import { redact } from "../base/redact.ts";
import type { SecretTrace } from "../ledger/schema.ts";

/** Shorter values, such as a test database's password, are too likely to be ordinary words. */
const SHORTEST_KNOWN_SECRET = 16;
/** A password of letters alone, such as "postgres" or "development", stays in a text up to this length. */
const LONGEST_WORD = 11;
const TRACE_END = 4;

/** Each value, with the name of where it is from. */
export type Secrets = Map<string, string>;

/** In variables, or at any depth in settings. */
export function secretsIn(values: object): Secrets {
  const entries = Object.entries(values).flatMap(([name, value]): [string, string][] => {
    if (typeof value === "object" && value !== null) return [...secretsIn(value)];
    return typeof value === "string" && looksSecret(name, value) ? partsOf(value).map((part) => [part, name]) : [];
  });
  return new Map(entries);
}

/** The values that no commit may hold. The address of a test database on this host is in many a README. */
export function isKnownSecret(value: string): boolean {
  return value.length >= SHORTEST_KNOWN_SECRET && !/^[\w+]+:\/\/([^/]*@)?(localhost|127\.0\.0\.1)\b/.test(value);
}

/** For text bound for a record, a log or GitHub. Taking out too much costs little there, so short ones go too. */
export function withoutSecrets(text: string, secrets: Secrets): string {
  const values = [...secrets.keys()].filter((value) => value.length > LONGEST_WORD || /[^a-z]/i.test(value));
  return values.sort((a, b) => b.length - a.length).reduce(redact, text);
}

/** The traces, with one for each of these secrets that has none yet. */
export function withTracesOf(traces: SecretTrace[], secrets: Secrets): SecretTrace[] {
  const isNew = (value: string): boolean => traces.every((trace) => findTraced(Buffer.from(value), trace) < 0);
  const fresh = [...secrets].filter(([value]) => isKnownSecret(value) && isNew(value));
  return [...traces, ...fresh.map(([value, name]) => traceOf(Buffer.from(value), name))];
}

function traceOf(value: Buffer, name: string, salt: string = crypto.randomUUID()): SecretTrace {
  const hash = new Bun.CryptoHasher("sha256", salt).update(value).digest("hex");
  return { name, length: value.length, end: value.subarray(-TRACE_END).toString("latin1"), salt, hash };
}

/** Where the traced secret begins in these bytes, or -1. */
export function findTraced(bytes: Buffer, { length, end, salt, hash }: SecretTrace): number {
  const lead = length - end.length;
  for (let at = bytes.indexOf(end, lead, "latin1"); at >= 0; at = bytes.indexOf(end, at + 1, "latin1")) {
    if (traceOf(bytes.subarray(at - lead, at + end.length), "", salt).hash === hash) return at - lead;
  }
  return -1;
}

/** A key may be copied with other line ends, a password without its address, and either into JSON or an address. */
function partsOf(value: string): string[] {
  const lines = value
    .trim()
    .split("\n")
    .filter((line) => !line.startsWith("-----"));
  // All keys of one kind begin alike.
  const telling = value.includes("-----BEGIN") && lines.length > 1 ? lines.slice(1) : lines;
  const inner = SECRET_VALUES.map((pattern) => pattern.exec(value)?.[1] ?? "");
  const parts = [...telling, ...inner].map((part) => part.trim()).filter(Boolean);
  const inAddress = parts
    .filter((part) => !part.includes("://"))
    .map((part) => encodeURIComponent(part.toWellFormed()));
  return [...parts, ...parts.map((part) => JSON.stringify(part).slice(1, -1)), ...inAddress];
}
