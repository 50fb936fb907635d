import * as v from "valibot";
import { Failure, messageOf, TokenRejected, Transient } from "../base/errors.ts";
import { parseJson } from "../base/json.ts";
import { clip, oneLine } from "../base/text.ts";
import { MINUTE, SECOND } from "../base/time.ts";

const REQUEST_TIMEOUT = MINUTE;

/** GitHub understood the request and said no, or gave an answer of no use. */
export class Refusal extends Failure {
  constructor(
    readonly httpStatus: number,
    readonly reason: string,
  ) {
    super(`GitHub answered ${httpStatus}: ${reason}`);
  }
}

/** For `.catch`: these refusals mean that there is no such thing. */
export function onRefusal<T>(statuses: number[], value: T): (error: unknown) => T {
  return (error) => {
    if (error instanceof Refusal && statuses.includes(error.httpStatus)) return value;
    throw error;
  };
}

/** Undefined, for unknown, where GitHub won't tell. */
export function unlessRefused<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error) => (error instanceof Refusal ? undefined : Promise.reject(error)));
}

export interface Request {
  method: string;
  headers: Record<string, string>;
  body?: string;
}

export const KeptAnswer = v.object({ etag: v.string(), text: v.string(), headers: v.record(v.string(), v.string()) });
export type KeptAnswer = v.InferOutput<typeof KeptAnswer>;

/** By address. */
export interface Answers {
  get(url: string): KeptAnswer | undefined;
  set(url: string, answer: KeptAnswer): unknown;
  clear(): void;
}

/** Sends requests to the API, conditionally where it can: an unchanged answer is free of the rate limit. */
export class Transport {
  sent = 0;

  constructor(
    private readonly origin: string,
    private readonly answers: Answers,
  ) {}

  forget(): void {
    this.answers.clear();
  }

  async send(url: string, request: Request, signal: AbortSignal): Promise<Response> {
    // The next page's address comes from the reply, and the token goes along with it.
    if (new URL(url).origin !== this.origin) throw new Failure(`GitHub pointed to another host: ${new URL(url).host}`);
    const isKept = request.method === "GET" && !request.headers["cache-control"];
    const known = isKept ? this.answers.get(url) : undefined;
    const headers = known ? { ...request.headers, "if-none-match": known.etag } : request.headers;

    this.sent++;
    let response: Response;
    let text: string;
    try {
      const deadline = AbortSignal.any([signal, AbortSignal.timeout(REQUEST_TIMEOUT)]);
      response = await fetch(url, { method: request.method, body: request.body, headers, signal: deadline });
      text = await response.text();
    } catch (error) {
      signal.throwIfAborted();
      throw new Transient(`GitHub can't be reached at ${this.origin} (${messageOf(error)})`);
    }

    if (known && response.status === 304) return reply(known.text, known.headers, response);
    if (!response.ok) throw errorFor(response, text);
    // The paginator would take an empty body for an empty list, and no checks is not the same as no answer.
    const isRead = request.method === "GET" || url.endsWith("/graphql");
    if (isRead && typeof parseJson(text) !== "object") throw new Transient("GitHub's reply was not JSON");
    const [etag, headersOfReply] = [response.headers.get("etag"), Object.fromEntries(response.headers)];
    if (isKept && etag) this.answers.set(url, { etag, text, headers: headersOfReply });
    return reply(text, headersOfReply, response);
  }
}

/** A 304 may lack headers that the first answer had, such as the link to the next page. */
function reply(text: string, earlier: Record<string, string>, latest: Response): Response {
  const headers = { ...earlier, ...Object.fromEntries(latest.headers), "content-type": "application/json" };
  // The paginator reads the address.
  return Object.defineProperty(new Response(text, { headers }), "url", { value: latest.url });
}

function errorFor({ status, headers }: Response, text: string): Failure {
  const reason = reasonIn(text);
  if (status === 401) {
    const serverTime = Date.parse(headers.get("date") ?? "");
    return new TokenRejected(`GitHub rejected the token (401 ${reason}). Make a new one.`, serverTime);
  }
  const singleSignOn = /^required; url=(\S+)/.exec(headers.get("x-github-sso") ?? "")?.[1];
  if (singleSignOn) {
    return new TokenRejected(
      `The organisation's single sign-on hasn't authorised the token. Do that at ${oneLine(singleSignOn)}`,
    );
  }
  if (status >= 500 || status === 408) return new Transient(`GitHub answered ${status}`);
  if (status === 403 || status === 429) {
    const told = headers.has("retry-after") || headers.get("x-ratelimit-remaining") === "0";
    if (told || status === 429 || /rate limit/i.test(reason)) return rateLimited(headers);
  }
  return new Refusal(status, reason);
}

export function rateLimited(headers: Headers): Transient {
  return new Transient("GitHub's rate limit is reached", timeToReset(headers) ?? MINUTE);
}

/** By GitHub's own clock where it says the time, because this host's may be wrong. */
function timeToReset(headers: Headers): number | undefined {
  const after = Number(headers.get("retry-after") ?? Number.NaN);
  if (after >= 0) return after * SECOND;
  const reset = Number(headers.get("x-ratelimit-reset")) * SECOND;
  if (!reset || headers.get("x-ratelimit-remaining") !== "0") return undefined;
  return reset - (Date.parse(headers.get("date") ?? "") || Date.now());
}

function reasonIn(text: string): string {
  try {
    const { message, errors = [] } = JSON.parse(text) as { message?: string; errors?: { message?: string }[] };
    return clip(oneLine([message, ...errors.map((error) => error.message)].filter(Boolean).join(": ")), 400);
  } catch {
    return clip(oneLine(text), 200);
  }
}
