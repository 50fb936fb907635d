import { redact } from "../base/redact.ts";

const SECRET_NAME = /(KEY|TOKEN|SECRET|PASSWORD)$/i;
/** Shorter values, such as a test database's password, are too likely to be ordinary words. */
const SHORTEST_KEY = 16;

/**
 * Takes the token, and keys that a Session inherits such as its model's, out of text bound for a record, log or
 * GitHub.
 */
export function redactor(token: string): (text: string) => string {
  const keys = Object.entries(process.env).flatMap(([name, value = ""]) =>
    SECRET_NAME.test(name) && value.length >= SHORTEST_KEY ? value : [],
  );
  return (text) => [token, ...keys].reduce(redact, text);
}
