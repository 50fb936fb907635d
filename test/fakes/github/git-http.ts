/** Serves real git, through git's own CGI program. */
export async function serveGit(root: string, request: Request, url: URL) {
  const backend = Bun.spawn(["git", "http-backend"], {
    stdin: new Blob([await request.arrayBuffer()]),
    stderr: "ignore",
    env: {
      PATH: process.env.PATH,
      GIT_CONFIG_GLOBAL: "/dev/null",
      GIT_PROJECT_ROOT: root,
      GIT_CONFIG_PARAMETERS: "'core.fsync=none'",
      GIT_HTTP_EXPORT_ALL: "1",
      GIT_PROTOCOL: request.headers.get("git-protocol") ?? "",
      REMOTE_USER: "token",
      REQUEST_METHOD: request.method,
      PATH_INFO: url.pathname,
      QUERY_STRING: url.search.slice(1),
      CONTENT_TYPE: request.headers.get("content-type") ?? "",
      HTTP_CONTENT_ENCODING: request.headers.get("content-encoding") ?? "",
    },
  });
  const output = Buffer.from(await backend.stdout.bytes());
  const split = output.indexOf("\r\n\r\n");
  const headers = new Headers(
    output
      .toString("latin1", 0, split)
      .split("\r\n")
      .map((line) => line.split(": ", 2)),
  );
  return new Response(output.subarray(split + 4), {
    headers,
    status: Number.parseInt(headers.get("status") ?? "200", 10),
  });
}

/** The batch API of Git LFS, and its plain transfers. */
export async function serveLfs(store: Map<string, Uint8Array>, request: Request, url: URL) {
  const last = url.pathname.split("/").at(-1);
  if (url.pathname.includes("/locks")) return new Response(null, { status: 404 });
  if (request.method === "GET") return new Response(store.get(last));
  if (request.method === "PUT") {
    store.set(last, await request.bytes());
    return new Response();
  }
  const { operation, objects } = await request.json();
  const withActions = objects.map(({ oid, size }) => {
    const action = { href: url.href.replace(/batch$/, oid) };
    return {
      oid,
      size,
      authenticated: true,
      actions: operation === "upload" && store.has(oid) ? undefined : { [operation]: action },
    };
  });
  return Response.json({ objects: withActions }, { headers: { "content-type": "application/vnd.git-lfs+json" } });
}

/** Those that a push is about to change. */
export async function refsIn(request: Request) {
  const body = Buffer.from(await request.clone().arrayBuffer()).toString("latin1");
  const refs = [];
  // Each line begins with its length.
  const lengthAt = (at) => Number.parseInt(body.slice(at, at + 4), 16);
  for (let at = 0; lengthAt(at) > 0; at += lengthAt(at)) {
    refs.push(/refs\/[^\s\0]+/.exec(body.slice(at, at + lengthAt(at)))?.[0]);
  }
  return refs.join(" ");
}
