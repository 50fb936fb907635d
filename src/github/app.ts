// Acting as a GitHub App. Its key signs for tokens that last an hour, each for one repository.
import { readFileSync } from "node:fs";
import * as v from "valibot";
import { messageOf, TokenRejected, Unavailable } from "../base/errors.ts";
import { HOUR, MINUTE, SECOND } from "../base/time.ts";
import type { GitIdentity } from "../git/user-settings.ts";
import { Client, checked } from "./client.ts";
import type { Token } from "./token.ts";
import { onRefusal, Refusal } from "./transport.ts";

/** The most that a token is asked to have. It gets less where the installation has less. */
const APP_PERMISSIONS = {
  contents: "write",
  pull_requests: "write",
  issues: "write",
  actions: "write",
  workflows: "write",
  checks: "read",
  statuses: "read",
  members: "read",
};

const Permissions = v.record(v.string(), v.string());
const Installation = v.object({ id: v.number(), permissions: Permissions });
const Minted = v.object({ token: v.string(), expires_at: v.string(), permissions: v.optional(Permissions) });

export interface AppSettings {
  id: string;
  keyFile: string;
  apiUrl: string;
}

export class App {
  /** What to add to this host's clock to get GitHub's. */
  #clockError = 0;
  readonly #client: Client;

  constructor(
    private readonly settings: AppSettings,
    context: { readonly signal: AbortSignal },
  ) {
    const bearer = {
      token: async () => ({ value: await this.#jwt() }),
      afterRejection: async (_token: string, error: TokenRejected) => error,
    };
    this.#client = new Client({ apiUrl: settings.apiUrl, bearer }, context);
  }

  async mint(repository: string): Promise<Token> {
    const path = `/repos/${repository}/installation`;
    const reply = await this.#asApp(() => this.#client.reply(path).catch(onRefusal([404], undefined)));
    if (!reply) {
      throw new TokenRejected(
        `The App ${this.settings.id} is not installed on ${repository}. Install it there, and check the spelling.`,
      );
    }
    const installation = checked(Installation, reply.data, path);
    // After a rename, the old name leads to an address with the repository's id.
    const id = /\/repositories\/(\d+)\//.exec(reply.url)?.[1];
    const narrowed = id ? { repository_ids: [Number(id)] } : { repositories: [repository.split("/")[1]] };
    const permissions = permissionsWithin(installation.permissions);

    const answer = await this.#asApp(() =>
      this.#client.write("POST", `/app/installations/${installation.id}/access_tokens`, { ...narrowed, permissions }),
    );
    const minted = checked(Minted, answer, "the request for a token");
    const now = Date.parse(reply.headers.date ?? "") || Date.now();
    const lifetimeMs = Date.parse(minted.expires_at) - now || HOUR;
    return { value: minted.token, lifetimeMs, permissions: minted.permissions ?? permissions };
  }

  async slug(): Promise<string> {
    return (await this.#asApp(() => this.#client.get("/app", v.object({ slug: v.string() })))).slug;
  }

  /** As GitHub shows the App's own commits. `client` has a token of its installation. */
  async identity(client: Client, host: string): Promise<GitIdentity> {
    const name = `${await this.slug()}[bot]`;
    const { id } = await client.get(`/users/${encodeURIComponent(name)}`, v.object({ id: v.number() }));
    return { name, email: `${id}+${name}@users.noreply.${host}` };
  }

  /** A JWT is only good by GitHub's clock, which a rejection tells. */
  async #asApp<T>(call: () => Promise<T>): Promise<T> {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof TokenRejected || error instanceof Refusal)) throw error;
      const clockError =
        error instanceof TokenRejected && error.serverTime ? error.serverTime - Date.now() : this.#clockError;
      if (Math.abs(clockError - this.#clockError) > 30 * SECOND) {
        this.#clockError = clockError;
        return this.#asApp(call);
      }
      const said = error.message.replace(/\. Make a new one\.$/, "");
      throw new TokenRejected(
        `The App ${this.settings.id} gets no token: ${said}. Check github.app_id, github.app_key_file and its installation.`,
      );
    }
  }

  async #jwt(): Promise<string> {
    const now = Date.now() + this.#clockError;
    const seconds = (time: number): number => Math.floor(time / SECOND);
    const claims = { iss: this.settings.id, iat: seconds(now - MINUTE), exp: seconds(now + 9 * MINUTE) };
    const signed = [{ alg: "RS256", typ: "JWT" }, claims]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
    return `${signed}.${(await this.#signatureOf(signed)).toString("base64url")}`;
  }

  /** The key is read each time, so that a Run of many hours follows a change of it. */
  async #signatureOf(text: string): Promise<Buffer> {
    // It is slow to load, and most drivers are no App.
    const { sign } = await import("node:crypto");
    try {
      return sign("sha256", Buffer.from(text), readAppKey(this.settings.keyFile));
    } catch (error) {
      throw new Unavailable(
        `github.app_key_file, ${this.settings.keyFile}, is not a private key that can be read (${messageOf(error)}). ` +
          "Name the .pem file from the App's settings page.",
      );
    }
  }
}

/** A secret store often gives the key on one line, with its line ends spelled out. */
export function readAppKey(path: string): string {
  return readFileSync(path, "utf8").replaceAll("\\n", "\n").trim();
}

function permissionsWithin(granted: Record<string, string>): Record<string, string> {
  const wanted = Object.entries(APP_PERMISSIONS).filter(([name]) => granted[name]);
  return Object.fromEntries(wanted.map(([name, level]) => [name, granted[name] === "read" ? "read" : level]));
}
