// Whether a variable or a setting holds a secret, by its name and its value.
import { existsSync } from "node:fs";

const SECRET_NAME = anyOf(
  /(KEYS?|TOKENS?|SECRETS?|PASS(WORD|WD|PHRASE)?|CREDENTIALS?)\d*(_|$)/,
  /(^|_)(AUTH(ORIZATION)?|PAT|PWD?|DSN|COOKIE|WEBHOOK|CREDS)(_|$)|CONNECTION_STRING/,
  /^(BW|OP)_SESSION|^BUNDLE_\w+__(COM|ORG|NET|IO|DEV)$|^OTEL_\w+_HEADERS$/,
  // These keep a packed copy of whatever they have exported.
  /^(DIRENV|__MISE)_(DIFF|SESSION)$/,
);
/** Names that only speak of a secret, or of something else altogether. */
const HARMLESS_NAME = /^(OLD)?PWD$|_(SOCK|MAX_\w+|BUDGET)$|^MAX_|(MONKEY|BYPASS)(_|$)|^GIT_CONFIG_KEY_/i;
/** Values that hold a secret whatever they are called. Where it is only a part of them, that is the group. */
export const SECRET_VALUES = [
  /:\/\/[^/\s:@]*:([^/\s]+)@/,
  /:\/\/([^/\s:@]{16,})@/,
  /[?&;]\w*(?:key|token|secret|password|sig)=([^&;\s]*)/i,
  /\b(?:Bearer|Basic)(?: |%20)([\w.~+/=-]{16,})/,
  /password=([^&;\s]+)/i,
  /\b((?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|[sr]k_live_|sk-(?:ant|proj)-)[\w-]{20,})/,
  /PRIVATE KEY-----/,
];

export function looksSecret(name: string, value: string): boolean {
  if (/^(|true|false|yes|no|\d{1,6})$/i.test(value) || (value.startsWith("/") && existsSync(value))) return false;
  if (SECRET_VALUES.some((pattern) => pattern.test(value))) return true;
  // AUTH_URL only says where to log in, but whoever has a webhook's address can use it.
  const isMereAddress = /^https?:\/\//.test(value) && !/HOOK|DSN|SECRET/i.test(name);
  return SECRET_NAME.test(name.replaceAll("-", "_")) && !HARMLESS_NAME.test(name) && !isMereAddress;
}

function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join("|"), "i");
}
