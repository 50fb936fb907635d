const REDACTED = "[withheld]";

/** Shorter than any token GitHub issues, and too likely to be an ordinary word. */
const SHORTEST_SECRET = 8;

export function holdsSecret(text: string, secret: string): boolean {
  return secret.length >= SHORTEST_SECRET && text.includes(secret);
}

export function redact(text: string, secret: string): string {
  return holdsSecret(text, secret) ? text.replaceAll(secret, REDACTED) : text;
}

/** Redacts a byte stream, in which the secret may straddle two chunks. An empty chunk flushes what is held back. */
export function streamRedactor(secret: string): (chunk: Uint8Array) => Buffer {
  let held = Buffer.alloc(0);
  return (chunk) => {
    let bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    if (held.length > 0) bytes = Buffer.concat([held, bytes]);
    if (bytes.includes(secret)) bytes = Buffer.from(redact(bytes.toString("latin1"), secret), "latin1");
    let doubtful = chunk.length === 0 ? 0 : Math.min(secret.length - 1, bytes.length);
    while (doubtful > 0 && !secret.startsWith(bytes.toString("latin1", bytes.length - doubtful))) doubtful--;
    held = Buffer.from(bytes.subarray(bytes.length - doubtful));
    return bytes.subarray(0, bytes.length - doubtful);
  };
}
