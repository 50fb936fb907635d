import { refsIn, serveGit, serveLfs } from "./git-http.ts";
import { graphql, subjectOf } from "./graphql.ts";
import { refuse } from "./refuse.ts";
import { FakeRepository } from "./repository.ts";
import { Paged, ROUTES } from "./rest.ts";
import { FakeApp, Token } from "./tokens.ts";

const PATTERNS = Object.entries(ROUTES).map(([route, handle]) => {
  const pattern = route.replace(/\{(ref|branch)\}$/, "(.+)").replace(/\{\w+\}/g, "([^/]+)");
  return { route, handle, pattern: new RegExp(`^${pattern}$`) };
});

type Interceptor = (line: string, proceed: () => Promise<Response>) => Response | Promise<Response>;

/** GitHub on loopback: REST, GraphQL, git and LFS behind its tokens. A call that it doesn't know fails the test. */
export class FakeGitHub {
  tokens: Token[] = [];
  /** A classic one, which the user has unless a test says otherwise. */
  token = this.addToken("classic").value;
  app = null;
  /** How far its clock is ahead of this machine's. */
  clockMs = 0;
  /** Attachments, by their ids. */
  images = new Map();
  scopes = "repo, workflow";
  repos = new Map<string, FakeRepository>();
  /** Each call, as `GET /repos/…`, `POST /graphql pullRequest` or `POST …/git-receive-pack refs/…`, with its status; for the API also the route and both bodies. */
  calls = [];
  unexpected = [];
  #interceptors: { pattern: RegExp; handle: Interceptor; when: () => boolean }[] = [];
  #server;
  url: string;

  constructor(private root: string) {
    this.start(0);
    this.url = this.#server.url.origin;
  }

  start(port = Number(new URL(this.url).port)) {
    this.#server = Bun.serve({
      hostname: "127.0.0.1",
      port,
      idleTimeout: 0,
      fetch: (request) => this.#receive(request),
    });
  }

  stop() {
    this.#server.stop(true);
  }

  now() {
    return Date.now() + this.clockMs;
  }

  addToken(kind, fields?) {
    this.tokens.push(new Token(kind, fields));
    return this.tokens.at(-1);
  }

  addApp() {
    this.app = new FakeApp(this);
    return this.app;
  }

  /** Returns the address that GitHub puts in the Markdown. */
  attach(content) {
    const id = crypto.randomUUID();
    this.images.set(id, content);
    return `https://github.com/user-attachments/assets/${id}`;
  }

  addRepository(name) {
    const repo = new FakeRepository(this.root, name);
    this.repos.set(name.toLowerCase(), repo);
    return repo;
  }

  /** Steps in on the calls whose `METHOD /path` matches. Returns a function that ends this. */
  intercept(pattern: RegExp, handle: Interceptor, when = () => true) {
    const interceptor = { pattern, handle, when };
    this.#interceptors.push(interceptor);
    return () => {
      this.#interceptors = this.#interceptors.filter((one) => one !== interceptor);
    };
  }

  once(pattern: RegExp, handle: Interceptor, when?) {
    const end = this.intercept(
      pattern,
      (line, proceed) => {
        end();
        return handle(line, proceed);
      },
      when,
    );
  }

  count(pattern: RegExp) {
    return this.calls.filter(({ line }) => pattern.test(line)).length;
  }

  async #receive(request: Request) {
    const url = new URL(request.url);
    const call = { line: `${request.method} ${url.pathname}${url.search}`, status: 0 };
    if (url.pathname === "/graphql") call.line += ` ${subjectOf((await request.clone().json()).query)}`;
    if (request.method === "POST" && url.pathname.endsWith("/git-receive-pack"))
      call.line += ` ${await refsIn(request)}`;
    const interceptor = this.#interceptors.findLast(({ pattern, when }) => pattern.test(call.line) && when());
    const proceed = () => this.#answer(request, url, call);
    const response = await (interceptor ? interceptor.handle(call.line, proceed) : proceed());
    this.calls.push(Object.assign(call, { status: response.status }));
    return response;
  }

  async #answer(request: Request, url: URL, call) {
    const authorization = request.headers.get("authorization") ?? "";
    const [, blobOf, job] = /^\/blobs\/(.+)\/(\d+)$/.exec(url.pathname) ?? [];
    if (blobOf) {
      if (authorization) return this.#unexpected("the token was sent on to the log's host");
      const logs = this.repos
        .get(blobOf.toLowerCase())
        .commits()
        .map((commit) => commit.logs.get(Number(job)));
      return new Response(logs.find((log) => log !== undefined));
    }

    const [, image] = /^\/storage\/user\/1\/files\/(.+)\.png$/.exec(url.pathname) ?? [];
    if (image) {
      if (authorization) return this.#unexpected("the token was sent for an image");
      const content = url.search === "?a=1&jwt=signed" ? this.images.get(image) : undefined;
      return content instanceof Response ? content : new Response(content, { status: content ? 200 : 404 });
    }

    const isGiven = ({ value }) =>
      [`Bearer ${value}`, `Basic ${btoa(`x-access-token:${value}`)}`].includes(authorization);
    const token = this.tokens.find((one) => isGiven(one) && one.expiresAt > this.now());
    const [, gitOf, lfs] = /^\/(.+?)\.git(\/info\/lfs)?\//.exec(url.pathname) ?? [];
    if (gitOf) {
      const repo = this.repos.get(gitOf.toLowerCase());
      if (!token) return new Response(null, { status: 401, headers: { "www-authenticate": 'Basic realm="GitHub"' } });
      if (repo && !token.reaches(repo)) return new Response("Repository not found.", { status: 404 });
      if (/git-receive-pack/.test(url.href) && (!token.may("contents", "write") || repo.isReadOnly)) {
        return new Response("Write access to repository not granted.", { status: 403 });
      }
      return lfs ? serveLfs(repo.lfs, request, url) : serveGit(this.root, request, url);
    }

    if (request.headers.get("x-github-api-version") !== "2022-11-28") return this.#unexpected("no API version");
    call.body = await request.json().catch(() => undefined);
    call.rendered = request.headers.get("accept") === "application/vnd.github.full+json";
    const answer =
      this.app?.answer(call, authorization.slice("Bearer ".length), url) ??
      (token ? this.#route(request.method, url, call, token) : refuse(401, "Bad credentials"));
    if (answer === undefined) return this.#unexpected(call.line);
    const response = answer instanceof Response ? answer : this.#json(answer, request, url);
    call.reply = await response
      .clone()
      .json()
      .catch(() => undefined);
    return response;
  }

  #route(method, url, call, token) {
    const author = token.kind === "installation" ? `${this.app?.slug}[bot]` : "maintainer";
    if (url.pathname === "/graphql") return graphql(this, call.body, author);
    if (url.pathname === "/user") {
      call.route = "GET /user";
      if (token.kind === "installation") return refuse(403, "Resource not accessible by integration");
      const headers = token.kind === "classic" ? { "x-oauth-scopes": this.scopes } : {};
      return Response.json({ login: "maintainer" }, { headers });
    }
    if (url.pathname.startsWith("/users/")) {
      call.route = "GET /users/{username}";
      return { id: 9001 };
    }
    const [, name, rest] = /^\/repos\/([^/]+\/[^/]+)(.*)$/.exec(url.pathname) ?? [];
    for (const { route, handle, pattern } of name ? PATTERNS : []) {
      const params = pattern.exec(`${method} ${rest}`)?.slice(1).map(decodeURIComponent);
      if (!params) continue;
      call.route = route.replace(" ", " /repos/{owner}/{repo}");
      const repo = this.repos.get(name.toLowerCase());
      if (!repo) return refuse(404, "Not Found");
      const given = { repo, params, url, token, author, body: call.body, rendered: call.rendered };
      return token.refusalOf(method, url.pathname, repo) ?? handle(given);
    }
  }

  #json(answer, request: Request, url: URL) {
    const headers = new Headers({ "content-type": "application/json", date: new Date(this.now()).toUTCString() });
    let data = answer;
    if (answer instanceof Paged) {
      const [size, page] = [
        Math.min(100, Number(url.searchParams.get("per_page") ?? 30)),
        Number(url.searchParams.get("page") ?? 1),
      ];
      data = answer.wrap(answer.items.slice((page - 1) * size, page * size));
      url.searchParams.set("page", String(page + 1));
      if (page * size < answer.items.length) headers.set("link", `<${url}>; rel="next"`);
    }
    const text = JSON.stringify(data);
    const etag = `"${Bun.hash(text)}"`;
    if (request.method === "GET" && request.headers.get("if-none-match") === etag) {
      return new Response(null, { status: 304 });
    }
    headers.set("etag", etag);
    return new Response(text, { headers });
  }

  #unexpected(what) {
    this.unexpected.push(what);
    return refuse(400, `unexpected: ${what}`);
  }
}
