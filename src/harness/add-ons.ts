// The user's skills and plugins. They are shown as they are, but for the secrets that people keep among them.
import { basename, join } from "node:path";
import { field, parseJson } from "../base/json.ts";
import { entriesOf, follow, withLinked } from "../sandbox/links.ts";
import type { Room } from "../sandbox/room.ts";
import { isSecretFile } from "../sandbox/secret-files.ts";
import { readPlainFile } from "../sandbox/untrusted.ts";
import { LOGIN_IN_ADDRESS, mayHoldToken, withoutTokens } from "./manifest.ts";

const SERVER_LISTS = [".mcp.json", "mcp.json"];
const MANIFESTS = ["plugin.json", "gemini-extension.json", "marketplace.json", "known_marketplaces.json"];
/** Large, and below their top not the user's own writing. */
const INSTALLED = ["node_modules", "site-packages"];

/** Gives the real paths of what is shown: the folder, and where its links lead. */
export function showAddOns(room: Room, folder: string): string[] {
  const [, ...links] = withLinked(folder);
  const shown: string[] = [];
  for (const path of [folder, ...links.filter((link) => !isSecretFile(link))]) {
    if (room.showNamed(path)) shown.push(follow(path).real);
  }
  return shown;
}

/** Only what has to be covered is, since a Sandbox can have only so many mounts. */
export function coverSecrets(room: Room, folder: string): void {
  for (const entry of entriesOf(folder)) {
    const path = join(folder, entry.name);
    if (entry.isFile()) coverFile(room, path);
    else if (!entry.isDirectory() || INSTALLED.includes(basename(folder))) continue;
    else if (entry.name === ".git") coverClone(room, path);
    else coverSecrets(room, path);
  }
}

function coverFile(room: Room, path: string): void {
  if (SERVER_LISTS.includes(basename(path))) coverServers(room, path);
  else if (MANIFESTS.includes(basename(path))) coverManifest(room, path);
  else if (isSecretFile(path)) room.view.hideUnlessShown(path, "empty file");
}

/** git keeps the address that it cloned, with any token in that. */
function coverClone(room: Room, gitFolder: string): void {
  const settings = readWhole(join(gitFolder, "config"));
  const hasToken = LOGIN_IN_ADDRESS.test(settings) || /extraheader/i.test(settings);
  if (hasToken) room.view.hideUnlessShown(gitFolder, "empty folder");
}

function coverServers(room: Room, path: string): void {
  const servers = parseJson(readWhole(path));
  if (servers === undefined || mayHoldToken(servers)) room.cover(path, "{}");
}

function coverManifest(room: Room, path: string): void {
  const manifest = parseJson(readWhole(path));
  const sifted = withoutTokens(manifest);
  if (manifest === undefined) room.view.hideUnlessShown(path, "empty file");
  else if (!Bun.deepEquals(manifest, sifted)) room.cover(path, JSON.stringify(sifted));

  // A plugin may keep its servers in files of any name, which are given from the folder above its manifest's.
  const named = [field(manifest, "mcpServers")].flat().filter((name) => typeof name === "string");
  for (const { real } of named.map((name) => follow(join(path, "../..", name)))) {
    if (room.view.isHosts(real) && readWhole(real)) coverServers(room, real);
  }
}

function readWhole(path: string): string {
  return readPlainFile(path, Infinity)?.trim() ?? "";
}
