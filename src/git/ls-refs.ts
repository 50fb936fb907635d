// The one question of git's protocol that is asked all the time. `git ls-remote` starts three processes for it, and has
// every ref sent, where this is one request for those with a prefix.
import { SECOND } from "../base/time.ts";

const DEADLINE = 10 * SECOND;

/** By name. Undefined for any answer but the expected one, which git itself is better at explaining. */
export async function lsRefs(
  url: string,
  prefixes: string[],
  authorization: string,
  signal: AbortSignal,
): Promise<Map<string, string> | undefined> {
  const packet = (line: string): string => `${(Buffer.byteLength(line) + 5).toString(16).padStart(4, "0")}${line}\n`;
  const body = `${packet("command=ls-refs")}0001${prefixes.map((prefix) => packet(`ref-prefix ${prefix}`)).join("")}0000`;
  const headers = {
    authorization,
    "git-protocol": "version=2",
    "content-type": "application/x-git-upload-pack-request",
    "user-agent": "git/thirdshift",
  };
  const deadline = AbortSignal.any([signal, AbortSignal.timeout(DEADLINE)]);
  const text = await fetch(`${url}/git-upload-pack`, {
    method: "POST",
    headers,
    body,
    signal: deadline,
    redirect: "error",
  })
    .then((response) => (response.ok ? response.text() : ""))
    .catch(() => "");

  const lines = text.split("\n");
  if (lines.pop() !== "0000") return undefined;
  const refs = lines.map((line) => /^[\da-f]{4}([\da-f]{40}) (\S+)$/.exec(line));
  return refs.every((ref) => ref !== null) ? new Map(refs.map(([, id = "", name = ""]) => [name, id])) : undefined;
}
