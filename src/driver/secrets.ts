// Which variables hold secrets, and taking those out of text.
import { existsSync } from "node:fs";
import { redact } from "../base/redact.ts";

const SECRET_NAME =
  /(KEYS?|TOKENS?|SECRETS?|PASS(WORD|WD|PHRASE)?|CREDENTIALS?)(_|$)|(^|_)(AUTH|PAT|PWD|DSN|COOKIE|WEBHOOK|CREDS)(_|$)|CONNECTION_STRING/i;
/** Names that only speak of a secret, or of something else altogether. */
const HARMLESS_NAME = /^(OLD)?PWD$|_(SOCK|MAX_\w+|BUDGET)$|^MAX_|(MONKEY|BYPASS)(_|$)|^GIT_CONFIG_KEY_/i;
const PASSWORD_IN_ADDRESS = /:\/\/[^/\s:@]*:([^/\s]+)@/;
const KEY_IN_ADDRESS = /[?&;](\w*(key|token|secret|password|sig))=/i;

/** Shorter values, such as a test database's password, are too likely to be ordinary words. */
export const SHORTEST_KNOWN_SECRET = 16;

/** Each value, with the name of where it is from. */
export type Secrets = Map<string, string>;

export function looksSecret(name: string, value: string): boolean {
  if (/^(|true|false|yes|no|\d{1,6})$/i.test(value) || (value.startsWith("/") && existsSync(value))) return false;
  const isAddress = PASSWORD_IN_ADDRESS.test(value) || KEY_IN_ADDRESS.test(value);
  return isAddress || value.includes("PRIVATE KEY-----") || (SECRET_NAME.test(name) && !HARMLESS_NAME.test(name));
}

export function secretsIn(variables: Record<string, unknown>): Secrets {
  const secrets: Secrets = new Map();
  for (const [name, value] of Object.entries(variables)) {
    if (typeof value !== "string" || !looksSecret(name, value)) continue;
    // A key of several lines may be copied with other line ends, and a password without its address.
    const lines = value.split("\n").filter((line) => !line.startsWith("-----"));
    for (const part of [...lines, PASSWORD_IN_ADDRESS.exec(value)?.[1] ?? ""]) {
      if (part.trim()) secrets.set(part.trim(), name);
    }
  }
  return secrets;
}

/** For text bound for a record, a log or GitHub. Taking out too much costs little there, so short ones go too. */
export function withoutSecrets(text: string, secrets: Secrets): string {
  const values = [...secrets.keys()].filter((value) => value.length >= SHORTEST_KNOWN_SECRET || /[^a-z]/i.test(value));
  return values.sort((a, b) => b.length - a.length).reduce(redact, text);
}
