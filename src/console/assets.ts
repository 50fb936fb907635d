// Run from the source, this bundles the page. The build puts the result in its place.
import { join } from "node:path";

export type Assets = Record<string, { type: string; text: string }>;

export async function pageAssets(): Promise<Assets> {
  const folder = join(import.meta.dir, "page");
  const read = (name: string): Promise<string> => Bun.file(join(folder, name)).text();
  const { outputs } = await Bun.build({
    entrypoints: [join(folder, "main.tsx")],
    target: "browser",
    minify: true,
    jsx: { runtime: "automatic", importSource: "preact", development: false },
  });
  return {
    "/": { type: "text/html", text: await read("index.html") },
    "/icon.svg": { type: "image/svg+xml", text: await read("icon.svg") },
    "/page.css": { type: "text/css", text: await read("page.css") },
    "/page.js": { type: "text/javascript", text: (await outputs[0]?.text()) ?? "" },
  };
}
