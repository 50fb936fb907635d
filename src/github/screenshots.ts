// The images that are attached to an issue. In a private repository their addresses give 404 without a browser.
import { join } from "node:path";
import { messageOf } from "../base/errors.ts";
import { makeFolder, removeTree } from "../base/files.ts";
import { text } from "../base/json.ts";
import { MINUTE } from "../base/time.ts";
import { editProse } from "../markdown/code.ts";
import type { Server } from "./account.ts";
import type { Repo } from "./client.ts";
import { unlessRefused } from "./transport.ts";

const MOST_IMAGES = 20;
const LARGEST_IMAGE = 10 * 1024 * 1024;
const MOST_REDIRECTS = 3;

/** Not `camo`, which relays any site. */
const IMAGE_HOSTS = [
  "private-user-images.githubusercontent.com",
  "user-images.githubusercontent.com",
  "github-production-user-asset-6210df.s3.amazonaws.com",
];
const ATTACHMENT_PATH = /^\/(user-attachments\/assets|storage\/user|[\w.-]+\/[\w.-]+\/assets\/\d+)\//;
const UUID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/;

/** By their first bytes. No SVG, which is text that could say anything. */
const FORMATS = { png: /^\x89PNG/, jpg: /^\xff\xd8\xff/, gif: /^GIF8/, webp: /^RIFF.{4}WEBP/s };

export interface ScreenshotRequest {
  repo: Repo;
  server: Server;
  issue: number;
  /** The trusted text. No image is taken that this doesn't name. */
  markdown: string;
  folder: string;
  signal: AbortSignal;
}

export type Screenshot = { address: string } & ({ file: string } | { trouble: string });

export async function saveScreenshots(request: ScreenshotRequest): Promise<Screenshot[]> {
  const { server, folder, signal } = request;
  const addresses = addressesIn(request.markdown).filter((address) => isGitHubs(address, server));
  if (addresses.length === 0) return [];
  const signed = await signedLinks(request, addresses.slice(0, MOST_IMAGES));
  removeTree(folder);
  makeFolder(folder);

  const save = async (address: string, index: number): Promise<Screenshot> => {
    if (index >= MOST_IMAGES) return { address, trouble: `only ${MOST_IMAGES} images are fetched` };
    const deadline = AbortSignal.any([signal, AbortSignal.timeout(MINUTE)]);
    try {
      const bytes = await download(signed.get(address) ?? address, server, deadline);
      const file = join(folder, `${index + 1}.${formatOf(bytes)}`);
      await Bun.write(file, bytes);
      return { address, file };
    } catch (error) {
      signal.throwIfAborted();
      return { address, trouble: messageOf(error).replace(/\?\S+/g, "") };
    }
  };
  // One at a time, to bound the memory.
  return Array.fromAsync(addresses.slice(0, 2 * MOST_IMAGES), save);
}

function addressesIn(markdown: string): string[] {
  if (!/assets\/|user-images|storage\/user/.test(markdown)) return [];
  const prose = editProse(
    markdown,
    (words) => words,
    () => " ",
  );
  return [...new Set(prose.match(/https?:\/\/[^\s"'<>()[\]]*[\w/]/g))];
}

/** Enterprise Server keeps attachments on its own host. */
function isGitHubs(address: string, { github_host, api_url }: Server): boolean {
  const url = URL.parse(address);
  if (!url || url.username) return false;
  if (url.protocol === "https:" && IMAGE_HOSTS.includes(url.host)) return true;
  const origins = [`https://${github_host}`, `https://media.${github_host}`, new URL(api_url).origin];
  return origins.includes(url.origin) && (ATTACHMENT_PATH.test(url.pathname) || url.host.startsWith("media."));
}

/** The page's HTML has links that need no token. They are paired by the id that both addresses hold. */
async function signedLinks({ repo, issue }: ScreenshotRequest, addresses: string[]): Promise<Map<string, string>> {
  const signed = new Map<string, string>();
  for (const path of ["", "/comments?per_page=100"]) {
    if (addresses.every((address) => signed.has(address) || !UUID.test(address))) break;
    const items = await unlessRefused(repo.client.rendered(`/repos/${repo.name}/issues/${issue}${path}`));
    const links = (items ?? []).flatMap((item) => text(item, "body_html").match(/(?<=<img [^>]*?src=")[^"]+/g) ?? []);
    for (const address of addresses) {
      const id = UUID.exec(address)?.[0];
      const link = id && links.find((one) => UUID.exec(one)?.[0] === id);
      if (link) signed.getOrInsert(address, link.replaceAll("&amp;", "&"));
    }
  }
  return signed;
}

/** With no token, and every hop checked. */
async function download(address: string, server: Server, signal: AbortSignal, hops = 0): Promise<Buffer> {
  if (!isGitHubs(address, server) || hops > MOST_REDIRECTS) throw new Error("it leads away from GitHub");
  const response = await fetch(address, { redirect: "manual", signal });
  const location = response.headers.get("location");
  if (location) return download(new URL(location, address).href, server, signal, hops + 1);
  if (!response.ok || !response.body) throw new Error(`GitHub answered ${response.status}`);

  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body) {
    size += chunk.length;
    if (size > LARGEST_IMAGE) throw new Error(`it is over ${LARGEST_IMAGE / 2 ** 20} MiB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function formatOf(bytes: Buffer): string {
  const [format] = Object.entries(FORMATS).find(([, start]) => start.test(bytes.toString("latin1", 0, 12))) ?? [];
  if (format) return format;
  throw new Error("it is not a PNG, JPEG, GIF or WebP image");
}
