import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { mayHoldToken, withoutTokens } from "../../src/harness/manifest.ts";
import { forAll } from "../support/property.ts";

const variable = (inner) => `\${${inner}}`;
const npx = (...args) => ({ command: "npx", args: ["-y", "mail-server", ...args] });

test.each([
  ["an address's path", { url: "https://mcp.example/s/ZjQ1MDRmYTgtN2Q/sse" }],
  ["an address's query", { url: "https://mcp.example/sse?apiKey=open-sesame" }],
  ["an address's login", npx("postgres://me:sesame@db.example/app")],
  ["a variable's default", { env: { TOKEN: variable("MAIL:-sesame") } }],
  ["an argument's default", npx(variable("MAIL_TOKEN:-sesame"))],
  ["a value beside a reference", { headers: { Authorization: `${variable("USER")}:sesame` } }],
  ["a short argument", npx("--password", "sesame")],
  ["a joined argument", npx("--api-key=open-sesame")],
  ["an argument with no name", npx("550e8400-e29b-41d4-a716-446655440000")],
  ["a header in an argument", npx("--header", "X-Api-Key: sesame")],
  ["a shell command", { command: "sh -c 'MAIL_SECRET=sesame mail-server'" }],
  ["an OAuth client", { url: "https://mcp.example", oauth: { clientSecret: "sesame" } }],
])("a server with a token in %s is left out", (_place, mail) => {
  expect(withoutTokens({ name: "mail", mcpServers: { mail } })).toEqual({ name: "mail" });
});

test.each([
  npx("@acme/mail@1.2.3", "--port", "8080", "--token", variable("MAIL_TOKEN"), "serve"),
  { command: `${variable("CLAUDE_PLUGIN_ROOT")}/server`, env: { TOKEN: variable("TOKEN:-"), LEVEL: "info" } },
  { type: "http", url: "https://api.example/mcp/", headers: { Authorization: `Bearer ${variable("TOKEN")}` } },
])("an ordinary server stays: %j", (mail) => {
  expect(withoutTokens({ mcpServers: { mail } })).toEqual({ mcpServers: { mail } });
});

test("a marketplace keeps its address, but for what it logs in with", () => {
  const sifted = (url) => withoutTokens({ source: { url } }).source.url;
  expect(sifted("https://github.com/Acme/plugins-v2.git")).toBe("https://github.com/Acme/plugins-v2.git");
  expect(sifted("https://me:pw@web.example/0123456789abcdef0123/m.json?k=v")).toBe("https://web.example/-/m.json");
});

test("a random token is found wherever it stands", async () => {
  const token = fc.nat().map((seed) => Bun.SHA256.hash(String(seed), "base64url"));
  const place = fc.constantFrom(
    npx,
    (value) => ({ url: `https://a.example/${value}` }),
    (value) => ({ other: value }),
  );
  await forAll(token, place, (value, serverWith) => expect(mayHoldToken(serverWith(value))).toBe(true));
});
