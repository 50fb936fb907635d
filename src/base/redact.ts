const REDACTED = "[withheld]";

/** Shorter than any token GitHub issues, and too likely to be an ordinary word. */
const SHORTEST_SECRET = 8;

export function holdsSecret(text: string, secret: string): boolean {
  return secret.length >= SHORTEST_SECRET && text.includes(secret);
}

export function redact(text: string, secret: string): string {
  return holdsSecret(text, secret) ? text.replaceAll(secret, REDACTED) : text;
}

/** Redacts a byte stream, in which a secret may straddle two chunks. An empty chunk flushes what is held back. */
export function streamRedactor(secrets: () => string[]): (chunk: Uint8Array) => Buffer {
  let held = Buffer.alloc(0);
  return (chunk) => {
    let bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    if (held.length > 0) bytes = Buffer.concat([held, bytes]);
    for (const secret of secrets()) {
      if (bytes.includes(secret)) bytes = Buffer.from(redact(bytes.toString("latin1"), secret), "latin1");
    }
    const doubtful = chunk.length === 0 ? 0 : Math.max(0, ...secrets().map((secret) => startOf(secret, bytes)));
    held = Buffer.from(bytes.subarray(bytes.length - doubtful));
    return bytes.subarray(0, bytes.length - doubtful);
  };
}

/** How many of the last bytes may be the start of the secret. */
function startOf(secret: string, bytes: Buffer): number {
  const end = bytes.toString("latin1", Math.max(0, bytes.length - secret.length + 1));
  let at = end.indexOf(secret.charAt(0));
  while (at >= 0 && !secret.startsWith(end.slice(at))) at = end.indexOf(secret.charAt(0), at + 1);
  return at < 0 ? 0 : end.length - at;
}
