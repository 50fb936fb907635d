// The tokens in the manifests of plugins and marketplaces.
import { looksSecret } from "../base/looks-secret.ts";

export const LOGIN_IN_ADDRESS = /(https?:\/\/)[^/@\s]*@/;
const REFERENCE = /(Bearer )?\$\{\w+(:-)?\}/g;
/** Far more than tokens: a server that is left out costs one mount, as no Session starts a plugin's servers. */
const UNLIKE_A_WORD = /\d[a-zA-Z]|[a-zA-Z]\d|[a-z][A-Z]{2}|[A-Z]{2}[a-z]|[a-zA-Z]{20}|\d{8}/;
/** Narrower, for the addresses and arguments that are still used. */
const LONG_AND_RANDOM = /(?<![\w-])(?=[\w-]*\d)[\w-]{20,}/g;

/** Without the values that an MCP server or a private marketplace logs in with. */
export function withoutTokens(manifest: unknown): unknown {
  return manifest && JSON.parse(JSON.stringify(manifest, sift));
}

/** A reference to a variable is none, so the many manifests which hold no more need no cover. */
export function mayHoldToken(settings: unknown): boolean {
  return wordsOf(settings).some(
    (word, at, words) => looksSecret(words[at - 1] ?? "", word) || UNLIKE_A_WORD.test(word),
  );
}

function sift(key: string, value: unknown): unknown {
  if (["mcpServers", "env", "headers"].includes(key)) return mayHoldToken(value) ? undefined : value;
  if (key === "args" && Array.isArray(value)) return value.filter((word) => !String(word).match(LONG_AND_RANDOM));
  if (key !== "url" || typeof value !== "string") return value;
  return value.replace(LOGIN_IN_ADDRESS, "$1").replace(/\?.*/, "").replace(LONG_AND_RANDOM, "-");
}

/** Each name before its value, as on a command line. */
function wordsOf(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(wordsOf);
  if (typeof value === "object") return Object.entries(value ?? {}).flatMap(wordsOf);
  return String(value)
    .replace(REFERENCE, "")
    .split(/:-|:? +|=/);
}
