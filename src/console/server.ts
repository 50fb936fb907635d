// The Console's door. Agents share this host's loopback, and any web page can send requests to it, so neither is trusted.

import { timingSafeEqual } from "node:crypto";
import { Failure, messageOf } from "../base/errors.ts";
import { Api, refusal } from "./api.ts";
import { pageAssets } from "./assets.ts";

const LOOPBACK_HOST = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i;
/** A message at its limit, in characters of four bytes. */
const LONGEST_BODY = 500_000;

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; " +
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
  "cache-control": "no-store",
};

/** Gives the address, with the token in its fragment, which a browser sends nowhere. */
export async function serveConsole(port: number, hosts: string[]): Promise<string> {
  const token = crypto.getRandomValues(new Uint8Array(24)).toHex();
  const [assets, api] = [await pageAssets(), new Api(hosts)];

  const respond = async (request: Request): Promise<Response> => {
    const [host, origin] = [request.headers.get("host") ?? "", request.headers.get("origin")];
    if (!LOOPBACK_HOST.test(host)) return refusal(403, "The Console answers only to 127.0.0.1 and localhost.");
    if (origin !== null && origin !== `http://${host.toLowerCase()}`)
      return refusal(403, "That came from another site.");
    const { pathname } = new URL(request.url);
    const asset = Object.hasOwn(assets, pathname) ? assets[pathname] : undefined;
    if (asset) return new Response(asset.text, { headers: { "content-type": `${asset.type}; charset=utf-8` } });
    if (!hasToken(request, token)) return refusal(401, "Open the address that `thirdshift console` printed.");
    return api.answer(request);
  };
  const fetch = async (request: Request): Promise<Response> => {
    const response = await respond(request).catch((error) => refusal(500, messageOf(error)));
    for (const [name, value] of Object.entries(HEADERS)) response.headers.set(name, value);
    return response;
  };

  try {
    const limits = { idleTimeout: 0, maxRequestBodySize: LONGEST_BODY };
    const server = Bun.serve({ hostname: "127.0.0.1", port, development: false, reusePort: false, ...limits, fetch });
    return `http://127.0.0.1:${server.port}/#${token}`;
  } catch (error) {
    throw new Failure(
      `The Console can't listen on port ${port} (${messageOf(error)}). Name another with --port, or --port 0.`,
    );
  }
}

function hasToken(request: Request, token: string): boolean {
  const digest = (text: string): Uint8Array => new Bun.CryptoHasher("sha256").update(text).digest();
  return timingSafeEqual(digest(request.headers.get("authorization") ?? ""), digest(`Bearer ${token}`));
}
