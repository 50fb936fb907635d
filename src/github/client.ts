import { Octokit } from "@octokit/core";
import { composePaginateRest } from "@octokit/plugin-paginate-rest";
import * as v from "valibot";
import { TokenRejected, Transient } from "../base/errors.ts";
import type { Bearer } from "../git/remote.ts";
import { type Answers, Refusal, type Request, rateLimited, Transport } from "./transport.ts";

/** The newest that Enterprise Server 3.19 has. github.com supports it until 2028-03-10. */
const API_VERSION = "2022-11-28";

interface GraphqlError {
  type?: string;
  path?: (string | number)[];
  message: string;
}

interface GraphqlFailure {
  errors?: GraphqlError[];
  headers?: Record<string, string>;
  data?: unknown;
}

interface Access {
  apiUrl: string;
  bearer: Bearer;
}

/**
 * GitHub's API, with every reply checked against the fields that the caller uses. It never waits and never repeats a
 * call. After a Transient error the caller starts over, because what it had read is old, and a write may have happened.
 */
export class Client {
  readonly #octokit: Octokit;
  readonly #transport: Transport;

  constructor(
    private readonly access: Access,
    context: { readonly signal: AbortSignal },
    private readonly answers: Answers = new Map(),
  ) {
    this.#transport = new Transport(new URL(access.apiUrl).origin, answers);
    const fetch = (url: string, request: Request): Promise<Response> => this.#send(url, request, context.signal);
    this.#octokit = new Octokit({ baseUrl: access.apiUrl, userAgent: "thirdshift", request: { fetch } });
    // Octokit reports whatever fetch throws as a 500.
    this.#octokit.hook.error("request", (error) => {
      throw error.cause ?? error;
    });
  }

  async get<T>(path: string, schema: v.GenericSchema<unknown, T>): Promise<T> {
    return checked(schema, (await this.reply(path)).data, path);
  }

  /** Unchecked, with its headers. */
  reply(path: string): ReturnType<Octokit["request"]> {
    return this.#octokit.request({ method: "GET", url: path });
  }

  /** Every page. `key` names the list where GitHub wraps it in an object. */
  list<T>(path: string, item: v.GenericSchema<unknown, T>, key = ""): Promise<T[]> {
    const url = `${path}${path.includes("?") ? "&" : "?"}per_page=100`;
    return composePaginateRest(this.#octokit, { method: "GET", url }, ({ data }) =>
      checked(v.array(item), Array.isArray(data) ? data : data[key], path),
    );
  }

  /** With each Markdown body as HTML too. The links in that last five minutes, so no earlier answer will do. */
  async rendered(path: string): Promise<unknown[]> {
    const headers = { accept: "application/vnd.github.full+json", "cache-control": "no-cache" };
    const pages = await composePaginateRest(this.#octokit, { method: "GET", url: path, headers }, ({ data }) => [data]);
    return pages.flat();
  }

  async write(method: "POST" | "PATCH" | "PUT" | "DELETE", path: string, body?: object): Promise<unknown> {
    return (await this.#octokit.request({ method, url: path, data: body })).data;
  }

  async query<T>(query: string, variables: object, schema: v.GenericSchema<unknown, T>): Promise<T> {
    return checked(schema, await this.mutate(query, variables), "GraphQL");
  }

  async mutate(query: string, variables: object): Promise<unknown> {
    const { data, errors } = await this.queryInPart(query, variables);
    if (errors[0]) throw new Refusal(422, errors[0].message);
    return data;
  }

  /** With a null, and an error, for each part that is not there or not allowed. */
  async queryInPart(query: string, variables: object): Promise<{ data: unknown; errors: GraphqlError[] }> {
    try {
      return { data: await this.#octokit.graphql(query, { ...variables }), errors: [] };
    } catch (error) {
      // GraphQL fails with status 200 and a list of errors.
      const { errors = [], headers, data } = error as GraphqlFailure;
      if (errors.some(({ type }) => type?.startsWith("RATE_LIMIT"))) throw rateLimited(new Headers(headers));
      const [first] = errors;
      if (first?.message.startsWith("Something went wrong")) throw new Transient("GitHub's GraphQL service failed");
      if (first && data) return { data, errors };
      throw first ? new Refusal(422, first.message) : error;
    }
  }

  /** A file that the API redirects to. The token stays behind: the link carries its own permission. */
  async download(path: string, signal: AbortSignal): Promise<Response> {
    const url = this.access.apiUrl + path;
    const headers = { "user-agent": "thirdshift", ...headersFor((await this.access.bearer.token()).value) };
    const response = await fetch(url, { headers, signal, redirect: "manual" });
    const location = response.headers.get("location");
    return location ? fetch(new URL(location, url), { signal }) : response;
  }

  /** With the same token, for calls that end at another time or whose answers are kept elsewhere. */
  another(signal: AbortSignal, answers: Answers = this.answers): Client {
    return new Client(this.access, { signal }, answers);
  }

  get requestsSent(): number {
    return this.#transport.sent;
  }

  /** Drops the answers kept for conditional requests. */
  forget(): void {
    this.#transport.forget();
  }

  async #send(url: string, request: Request, signal: AbortSignal): Promise<Response> {
    const { bearer } = this.access;
    const { value } = await bearer.token();
    try {
      const response = await this.#transport.send(
        url,
        { ...request, headers: { ...request.headers, ...headersFor(value) } },
        signal,
      );
      bearer.noteAccepted?.(value);
      return response;
    } catch (error) {
      throw error instanceof TokenRejected ? await bearer.afterRejection(value, error) : error;
    }
  }
}

function headersFor(token: string): Record<string, string> {
  return { authorization: `Bearer ${token}`, "x-github-api-version": API_VERSION };
}

/** One repository on the API. */
export interface Repo {
  client: Client;
  /** `owner/repo` */
  name: string;
}

export function checked<T>(schema: v.GenericSchema<unknown, T>, data: unknown, source: string): T {
  const parsed = v.safeParse(schema, data, { abortEarly: true });
  if (parsed.success) return parsed.output;
  const [issue] = parsed.issues;
  throw new Refusal(200, `its reply to ${source} is not as expected (${v.getDotPath(issue)}: ${issue.message})`);
}
