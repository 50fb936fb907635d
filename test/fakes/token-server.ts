/** A subscription's token endpoint on loopback. Each refresh token works once. */
export class TokenServer {
  /** The one refresh token that is good now. */
  current = "refresh-token-number-0";
  refreshes = 0;
  refusals = 0;
  #server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: async (request) => this.#refresh(await request.json()),
  });
  url = this.#server.url.origin;

  #refresh({ refresh_token }) {
    if (refresh_token !== this.current) {
      this.refusals++;
      return Response.json({ error: { code: "refresh_token_reused" } }, { status: 401 });
    }
    this.current = `refresh-token-number-${++this.refreshes}`;
    return Response.json({ refresh_token: this.current, access_token: this.accessToken() });
  }

  /** A JWT, from which codex reads whether it has expired. */
  accessToken() {
    const exp = this.refreshes > 0 ? 4_000_000_000 + this.refreshes : 1;
    return [{ alg: "none" }, { exp }, "unsigned"]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
  }

  [Symbol.dispose]() {
    this.#server.stop(true);
  }
}
