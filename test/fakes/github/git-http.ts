import { existsSync } from "node:fs";
import { join } from "node:path";
import { listRefs } from "./ref-lists.ts";

/** In version 2 of the protocol they are the same for every repository. */
let capabilities = null;

/** Serves real git, as its smart HTTP protocol says. */
export async function serveGit(root: string, request: Request, url: URL) {
  const [, name, action] = /^\/(.+\.git)\/(.+)$/.exec(url.pathname) ?? [];
  const service = url.searchParams.get("service") ?? action;
  if (!/^git-(upload|receive)-pack$/.test(service) || !existsSync(join(root, name))) {
    return new Response("Repository not found.", { status: 404 });
  }
  const gitDir = join(root, name);
  const GIT_PROTOCOL = request.headers.get("git-protocol") ?? "";
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_PARAMETERS: "'core.fsync=none'" };
  const serve = (body, ...flags) =>
    Bun.spawn(["git", service.slice("git-".length), "--stateless-rpc", ...flags, gitDir], {
      stdin: body && new Blob([body]),
      stderr: "ignore",
      env: { ...env, GIT_PROTOCOL },
    }).stdout.bytes();
  const reply = (kind, ...parts) =>
    new Response(new Blob(parts), { headers: { "content-type": `application/x-${service}-${kind}` } });

  if (request.method === "POST") {
    const sent = await request.bytes();
    const body = Buffer.from(request.headers.has("content-encoding") ? Bun.gunzipSync(sent) : sent);
    const isForRefs = body.toString("latin1", 4, 19) === "command=ls-refs";
    const ask = () => serve(body);
    return reply("result", await (isForRefs ? listRefs(gitDir, `${GIT_PROTOCOL} ${body}`, ask) : ask()));
  }
  // GitHub sends this line in every version.
  const line = `# service=${service}\n`;
  const header = `${(line.length + 4).toString(16).padStart(4, "0")}${line}0000`;
  if (service === "git-receive-pack" || !GIT_PROTOCOL.includes("version=2")) {
    const refs = await listRefs(gitDir, `${GIT_PROTOCOL} ${service}`, () => serve(null, "--advertise-refs"));
    return reply("advertisement", header, refs);
  }
  capabilities ??= await serve(null, "--advertise-refs");
  return reply("advertisement", header, capabilities);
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
